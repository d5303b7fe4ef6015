package billing

import (
	"errors"
	"testing"
)

func TestPay(t *testing.T) {
	store := newStore(t)
	account, invoice := billedAccount(t, store, 100)

	must(t, store.Pay(t.Context(), account, invoice, 60))
	wantBalance(t, store, account, 40)

	if err := store.Pay(t.Context(), account, invoice, 60); !errors.Is(err, ErrInsufficientFunds) {
		t.Errorf("overdraft: got %v, want %v", err, ErrInsufficientFunds)
	}
}

func TestRefund(t *testing.T) {
	store := newStore(t)
	account, invoice := billedAccount(t, store, 100)
	must(t, store.Pay(t.Context(), account, invoice, 60))

	must(t, store.Refund(t.Context(), invoice))
	wantBalance(t, store, account, 100)

	if err := store.Refund(t.Context(), invoice); !errors.Is(err, ErrRefunded) {
		t.Errorf("second refund: got %v, want %v", err, ErrRefunded)
	}
}

func TestTransfer(t *testing.T) {
	store := newStore(t)
	from, _ := billedAccount(t, store, 100)
	to, _ := billedAccount(t, store, 0)

	must(t, store.Transfer(t.Context(), from, to, 30))
	wantBalance(t, store, from, 70)
	wantBalance(t, store, to, 30)
}

func billedAccount(t *testing.T, store Store, balance int64) (account, invoice int64) {
	t.Helper()
	account, err := store.OpenAccount(t.Context(), "Ada", balance)
	must(t, err)
	invoice, err = store.Invoice(t.Context(), account, 120)
	must(t, err)
	return account, invoice
}

func wantBalance(t *testing.T, store Store, account, want int64) {
	t.Helper()
	got, err := store.Balance(t.Context(), account)
	must(t, err)
	if got != want {
		t.Errorf("balance is %d, want %d", got, want)
	}
}
