package phrase_test

import (
	"strings"
	"testing"

	"github.com/lockdep/lockdep/internal/phrase"
	"github.com/lockdep/lockdep/locks/model"
)

func TestWording(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{phrase.Printable("é\"\\ \x1b[0m\n\u202e\xff"), `é"\ \x1b[0m\n\u202e\xff`},
		{phrase.Shorten("SELECT a, b, c, d, e, f FROM t FOR UPDATE", 31), "SELECT a, b, ... t FOR UPDATE"},
		{phrase.Shorten(strings.Repeat("é", 20), 11), "ééé ... ééé"},
		{phrase.Few([]string{"a", "b", "c"}, 2), "a, b and c"},
		{phrase.Few([]string{"a", "b", "c", "d"}, 2), "a, b and 2 more"},
		{phrase.Function("example.com/app/billing.(*Store[...]).Pay.func2.1"), "billing.Store.Pay"},
		{phrase.Function("example.com/app.Each-range1"), "app.Each"},
		{phrase.Function("example.com/app.PayV2"), "app.PayV2"},
		{phrase.Class(model.Class{Kind: model.Advisory, Name: "order:"}), `"advisory order:"`},
		{phrase.Instance(model.Instance{{Key: "aisle,bay", Value: "a\x001"}}), "(aisle, bay) = (a, 1)"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}
