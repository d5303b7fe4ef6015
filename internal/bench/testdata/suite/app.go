// Package suite is an application with many features of one design, for
// BenchmarkSuite. That benchmark generates the test functions.
package suite

import (
	"context"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// An App uses the tables of one feature.
type App struct {
	Pool    *pgxpool.Pool
	Feature int
	// Preamble has the statements with which each transaction begins.
	Preamble []string
}

func (a App) sql(text string) string { return strings.ReplaceAll(text, "{n}", strconv.Itoa(a.Feature)) }

func (a App) inTx(ctx context.Context, work func(pgx.Tx) error) error {
	return pgx.BeginFunc(ctx, a.Pool, func(tx pgx.Tx) error {
		for _, statement := range a.Preamble {
			if _, err := tx.Exec(ctx, statement); err != nil {
				return err
			}
		}
		return work(tx)
	})
}

func (a App) SignUp(ctx context.Context, name string) (board int64, err error) {
	err = a.inTx(ctx, func(tx pgx.Tx) error {
		var organisation int64
		err := tx.QueryRow(ctx, "INSERT INTO organisation (name) VALUES ($1) RETURNING id", name).Scan(&organisation)
		if err != nil {
			return err
		}
		return tx.QueryRow(ctx, a.sql("INSERT INTO board{n} (organisation_id, title) VALUES ($1, 'Inbox') RETURNING id"), organisation).Scan(&board)
	})
	return board, err
}

func (a App) AddCard(ctx context.Context, board int64, label string) (card int64, err error) {
	err = a.inTx(ctx, func(tx pgx.Tx) error {
		var organisation int64
		err := tx.QueryRow(ctx, a.sql("UPDATE board{n} SET cards = cards + 1 WHERE id = $1 RETURNING organisation_id"), board).Scan(&organisation)
		if err != nil {
			return err
		}
		err = tx.QueryRow(ctx, a.sql("INSERT INTO card{n} (organisation_id, board_id) VALUES ($1, $2) RETURNING id"), organisation, board).Scan(&card)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, a.sql("INSERT INTO label{n} VALUES ($1, $2) ON CONFLICT DO NOTHING"), card, label)
		return err
	})
	return card, err
}

func (a App) Finish(ctx context.Context, card int64, remark string) error {
	return a.inTx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, a.sql("UPDATE card{n} SET done = true WHERE id = $1"), card)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, a.sql("INSERT INTO remark{n} (card_id, body) VALUES ($1, $2)"), card, remark)
		return err
	})
}

func (a App) Finished(ctx context.Context, board int64) (count int, err error) {
	err = a.Pool.QueryRow(ctx, a.sql("SELECT count(*) FROM card{n} WHERE board_id = $1 AND done"), board).Scan(&count)
	return count, err
}

func (a App) DeleteBoard(ctx context.Context, board int64) error {
	return a.inTx(ctx, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, a.sql("DELETE FROM board{n} WHERE id = $1"), board)
		return err
	})
}
