package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lockdep/lockdep/internal/project"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// publish saves a record for each "package run filter", a second apart.
func publish(t *testing.T, d Dir, specs ...string) (last Header, file string) {
	t.Helper()
	for i, spec := range specs {
		parts := strings.SplitN(spec+" ", " ", 3)
		last = Header{Package: parts[0], Run: parts[1], Filter: strings.TrimSpace(parts[2]), Finished: time.Unix(int64(i), 0)}
		var err error
		file, err = d.Publish(Record{Header: last})
		must(t, err)
	}
	return last, file
}

func specs(records []Record, errs []error) []string {
	var all []string
	for _, r := range records {
		all = append(all, strings.TrimSpace(r.Package+" "+r.Run+" "+r.Filter))
	}
	for _, err := range errs {
		all = append(all, err.Error())
	}
	slices.Sort(all)
	return all
}

func TestWhichRecordsCount(t *testing.T) {
	for name, c := range map[string]struct{ published, want []string }{
		"a whole run replaces all before it":    {[]string{"a 1", "a 2 -short", "a 3"}, []string{"a 3"}},
		"a filtered run replaces no whole one":  {[]string{"a 1", "a 2 -run=X"}, []string{"a 1", "a 2 -run=X"}},
		"a filtered run replaces only its like": {[]string{"a 1 -run=X", "a 2 -run=Y", "a 3 -run=X"}, []string{"a 2 -run=Y", "a 3 -run=X"}},
		"one package leaves the others alone":   {[]string{"x/a 1", "y/a 1", "x/a 2"}, []string{"x/a 2", "y/a 1"}},
		"a test's child process counts too":     {[]string{"a 1 -run=Child", "a 1"}, []string{"a 1", "a 1 -run=Child"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := Dir{Path: t.TempDir()}
			last, _ := publish(t, d, c.published...)
			if diff := cmp.Diff(c.want, specs(d.Latest())); diff != "" {
				t.Errorf("latest (-want +got):\n%s", diff)
			}
			d.Tidy(Run{temp: t.TempDir()}, last)
			if diff := cmp.Diff(c.want, specs(d.read(isOurs))); diff != "" {
				t.Errorf("left after tidying (-want +got):\n%s", diff)
			}
		})
	}
}

func TestARunUnderWayKeepsItsRecords(t *testing.T) {
	d, temp := Dir{Path: t.TempDir()}, t.TempDir()
	must(t, os.Mkdir(filepath.Join(temp, "go-build1"), 0o777))
	last, _ := publish(t, d, "a go-build1", "a go-build2")
	d.Tidy(RunOf(filepath.Join(temp, "go-build2", "b001", "a.test")), last)
	_, own := publish(t, d, "b go-build1")
	others, errs := d.OthersInRun(RunOf(filepath.Join(temp, "go-build1", "b002", "b.test")), own)
	got := specs(each(others, func(s Summary) Record { return Record{Header: s.Header} }), errs)
	if diff := cmp.Diff([]string{"a go-build1"}, got); diff != "" {
		t.Errorf("others in the first run (-want +got):\n%s", diff)
	}
}

func TestTidyDeletesOnlyOldRecords(t *testing.T) {
	home := t.TempDir()
	for _, variable := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(variable, home)
	}
	t.Setenv("LOCKDEP_DIR", "")
	mine, err := DirOf(project.Project{Root: "/src/one/app"})
	must(t, err)
	abandoned, err := DirOf(project.Project{Root: "/src/two/app"})
	must(t, err)
	_, elsewhere := publish(t, abandoned, "a 1")
	_, old := publish(t, mine, "removed 1")
	last, fresh := publish(t, mine, "a 2")
	foreign := filepath.Join(mine.Path, "coverage.json")
	must(t, os.WriteFile(foreign, nil, 0o666))
	longAgo := time.Unix(1e9, 0)
	for _, path := range []string{elsewhere, abandoned.Path, old, foreign} {
		must(t, os.Chtimes(path, longAgo, longAgo))
	}
	mine.Tidy(Run{temp: home}, last)
	for path, want := range map[string]bool{abandoned.Path: false, old: false, fresh: true, foreign: true} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: kept is %t, want %t", path, err == nil, want)
		}
	}
}

func TestAnOversizedRecordIsNotRead(t *testing.T) {
	d := Dir{Path: t.TempDir()}
	_, file := publish(t, d, "a 1")
	must(t, os.Truncate(file, maxSize+1))
	if got := specs(d.Latest()); len(got) != 1 || !strings.Contains(got[0], "limit of 256 MiB") {
		t.Errorf("got %q, want one error that names the limit", got)
	}
}

func TestAFailedWriteLeavesAMark(t *testing.T) {
	d := Dir{Path: t.TempDir()}
	unwritable := Header{Package: "a", Run: "1", Finished: time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)}
	if _, err := d.Publish(Record{Header: unwritable}); err == nil {
		t.Fatal("a year of five digits was saved")
	}
	if got := specs(d.Latest()); len(got) != 1 || !strings.Contains(got[0], "half-written") {
		t.Errorf("got %q, want one half-written record", got)
	}
}
