package baseline

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/lockdep/lockdep/cycles"
	"github.com/lockdep/lockdep/locks/model"
)

const sample = `# Accepted orders.

account -> "advisory order:" in example.com/app.(*Store).Pay # fixed by #12
# Ask Zoë.
"table a" -> "table b" by "ALTER TABLE \"b\" ADD c int" # ran in 2024
`

var sampleEntries = []Entry{
	{Step: Step{Held: "account", Wanted: "advisory order:", By: "example.com/app.(*Store).Pay"}, Reason: "fixed by #12"},
	{
		Step:   Step{Held: "table a", Wanted: "table b", By: `ALTER TABLE "b" ADD c int`, Migration: true},
		Reason: "ran in 2024", Comments: []string{"# Ask Zoë."},
	},
}

var ignoreLines = cmpopts.IgnoreFields(Entry{}, "Line")

func utf16(tb testing.TB, order unicode.Endianness, bom unicode.BOMPolicy) string {
	tb.Helper()
	text, err := unicode.UTF16(order, bom).NewEncoder().String(sample)
	if err != nil {
		tb.Fatal(err)
	}
	return text
}

func TestEditorsChangeNothing(t *testing.T) {
	for name, text := range map[string]string{
		"as written":       sample,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(sample, "\n", "\r"),
		"byte-order mark":  "\ufeff" + sample,
		"UTF-16 LE":        utf16(t, unicode.LittleEndian, unicode.UseBOM),
		"UTF-16 BE":        utf16(t, unicode.BigEndian, unicode.UseBOM),
		"no final newline": strings.TrimSpace(sample),
		"blank lines":      "\n \n" + strings.ReplaceAll(sample, "12\n", "12\n\n\t\n") + "\n\n",
		"aligned columns":  strings.NewReplacer(" -> ", "\t->   ", "\n", " \n  ").Replace(sample),
	} {
		got, err := parse("file", []byte(text))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if diff := cmp.Diff(sampleEntries, got.Entries, ignoreLines); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if written := string(got.format()); written != sample {
			t.Errorf("%s is written back as:\n%s", name, written)
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"no reason":          {"\r\n\r\na -> b in f", "file:3: the entry has no reason"},
		"an empty reason":    {"a -> b in f # ", "file:1: the entry has no reason"},
		"an unquoted space":  {"table a -> b in f # r", "goes in double quotes"},
		"a wrong arrow":      {"a => b in f # r", "file:1: want HELD -> WANTED"},
		"an open quote":      {`a -> "b in f # r`, "file:1: a quoted name is not closed"},
		"a merge conflict":   {"<<<<<<< HEAD\na -> b in f # r\n=======\n", "file:3: want"},
		"Windows-1252":       {"\na -> b in f # Zo\xeb", "file:2: this is not UTF-8"},
		"UTF-16 with no BOM": {utf16(t, unicode.LittleEndian, unicode.IgnoreBOM), "file:1: this is not UTF-8"},
	} {
		if _, err := parse("file", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAMigrationIsNamedByItsStatement(t *testing.T) {
	step := cycles.Step{
		Function: "github.com/pressly/goose.Up",
		Held:     model.Lock{Class: model.Class{Kind: model.Table, Name: "a"}},
		Edge: model.Edge{
			Path: &model.Path{DDL: true},
			Want: model.Lock{Class: model.Class{Kind: model.Table, Name: "b"}, SQL: "\r\nALTER TABLE \"b\"\r\n\tADD c int ;\n"},
		},
	}
	if got, want := StepOf(step), sampleEntries[1].Step; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWriteSortsAndFollowsALink(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "target"), filepath.Join(t.TempDir(), "link")
	if err := New().Write(target); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, link); err != nil {
		t.Skip(err)
	}
	reversed := File{Comments: []string{"# Accepted orders."}, Entries: []Entry{sampleEntries[1], sampleEntries[0]}}
	if err := reversed.Write(link); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(target); string(got) != sample {
		t.Errorf("got %v:\n%s", err, got)
	}
}

func FuzzOddNamesRoundTrip(f *testing.F) {
	for _, name := range []string{"", "in", "->", "#", `a"b`, `"`, `a\`, "a\nb\r", "a\u00a0b", "\ufeffa", "\xff\xfe", "注文", "a\x00", "F[...]"} {
		f.Add(name, name, name)
	}
	f.Fuzz(func(t *testing.T, held, wanted, function string) {
		want := []Entry{{Step: Step{Held: held, Wanted: wanted, By: function}, Reason: "r"}}
		got, err := parse("file", File{Entries: want}.format())
		if diff := cmp.Diff(want, got.Entries, ignoreLines); diff != "" {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(utf16(f, unicode.LittleEndian, unicode.UseBOM)))
	f.Add([]byte("\ufeffb -> a in f#r\r\n\"\\xff\"\"->\"a by \" x ;\"#r\r# end"))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := parse("file", data)
		if err != nil {
			return
		}
		second, err := parse("file", first.format())
		if err != nil {
			t.Fatal(err)
		}
		if len(first.Entries) != len(second.Entries) || string(first.format()) != string(second.format()) {
			t.Errorf("writing changed %q into %q", first.format(), second.format())
		}
	})
}
