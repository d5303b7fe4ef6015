package keyclass_test

import (
	"slices"
	"testing"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/internal/keyclass"
	"github.com/lockdep/lockdep/locks/model"
)

func class(name, shape string) model.Class {
	return model.Class{Kind: model.Advisory, Name: name, Shape: shape}
}

func key(c model.Class, number string, aliases ...model.Class) model.Lock {
	return model.Lock{Class: c, Mode: model.AdvisoryExclusive, Instances: []model.Instance{{{Value: number}}}, Aliases: aliases}
}

func TestAFamilyIsNamedForItsMakerInAnyOrder(t *testing.T) {
	made, sent, other := class("order:*", model.MadeAt), class("a.Pay(key)", model.SentAt), class("b.Ship(key)", model.SentAt)
	edges := []model.Edge{
		{Want: key(other, "2", class("2", ""))},
		{Want: key(sent, "1", class("1", ""), class("2", ""))},
		{Want: key(made, "1", class("1", ""))},
	}
	for range 2 {
		for _, e := range keyclass.FamiliesOf(edges).Merge(edges) {
			if want := []model.Class{sent, other, class("1", ""), class("2", "")}; e.Want.Class != made || !slices.Equal(e.Want.Aliases, want) {
				t.Errorf("got %v with the aliases %v, want %v with %v", e.Want.Class, e.Want.Aliases, made, want)
			}
		}
		slices.Reverse(edges)
	}
	if edges[0].Want.Class != other {
		t.Error("Merge changed the caller's edges")
	}
}

// The first release's records have a class for each number.
func TestANumberMeetsTheClassThatHasIt(t *testing.T) {
	number := class("870830069722", "")
	stock := model.Lock{Class: model.Class{Kind: model.Table, Name: "stock"}, Mode: model.AccessExclusive}
	found, _ := cycles.Find([]model.Edge{
		{Held: []model.Lock{key(number, number.Name)}, Want: stock},
		{Held: []model.Lock{stock}, Want: key(class("order:*", model.MadeAt), number.Name, number)},
	})
	if len(found) != 1 || found[0].Level != cycles.Deadlock || !slices.Contains(found[0].Classes, class("order:*", model.MadeAt)) {
		t.Errorf("got %v, want a deadlock on order:*", found)
	}
}
