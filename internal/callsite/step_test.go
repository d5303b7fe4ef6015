package callsite

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lockdep/lockdep/locks/model"
)

// site reads "function:line" for each frame, innermost first. A package is a file of its name.
func site(frames string) *model.Site {
	s := &model.Site{}
	for frame := range strings.FieldsSeq(frames) {
		function, number, _ := strings.Cut(frame, ":")
		line, _ := strconv.Atoi(number)
		pkg := packageOf(function)
		s.Frames = append(s.Frames, model.Frame{Function: function, File: pkg + "/" + path.Base(pkg) + ".go", Line: line})
	}
	return s
}

func TestStepFunctionIsNoWrapper(t *testing.T) {
	const (
		helper   = " db.retry:1 db.step:1 db.typed[...]:1 app.Recv:5 app_test.TestRecv:1"
		callback = "db.consume:1 app.Recv.func:6 db.typed[...].func:2 db.step.func:3" + helper
		traced   = "otel.io/sql.timed.func:1 otel.io/sql.conn.ExecContext:1 "
		spanned  = "app.Save.func:2 span.NoResult.func:1 span.Trace:1 app.Save:1 "
	)
	for _, c := range []struct{ name, held, want, begin, today, released string }{
		{"a helper's own statement after a callback", callback, "db.record:1 db.step.func:4" + helper, "", "app.Recv", "db.step"},
		{"and before one", "db.check:1 db.step.func:2" + helper, callback, "", "app.Recv", "db.step"},
		{"a callback that retries", "db.retry.func:3 db.retry:2 " + callback, "db.record:1 db.step.func:4" + helper, "", "app.Recv", "db.step"},
		{"a function's own closure", "app.Pay.func:2 db.retry:1 app.Pay:1 app.Serve:1", "app.Pay:4 app.Serve:1", "", "app.Pay", "app.Pay"},
		{"both locks within a callback", "app.Pay:1 app.Serve.func:2 db.step:1 app.Serve:1", "app.Pay:2 app.Serve.func:2 db.step:1 app.Serve:1", "", "app.Pay", "app.Pay"},
		{"a test's hook", "app_test.TestPay.func:2 app.Pay:1 app_test.TestPay:1", "app.Pay:2 app_test.TestPay:1", "", "app.Pay", "app.Pay"},
		{"a declared callback", "app.lock:1 db.WithTx:1 app.Pay:1", "db.WithTx:2 app.Pay:1", "", "app.Pay", "db.WithTx"},
		{"a helper that only a test calls", "db.WithTx:1 app_test.TestTx:1", "db.WithTx:2 app_test.TestTx:1", "", "db.WithTx", "db.WithTx"},
		{"instrumentation", traced + "app.Pay:1", traced + "app.Pay:1", "", "app.Pay", "otel.io/sql.timed"},
		{"instrumentation that BEGIN passes too", traced + "app.Pay:2", traced + "app.Pay:2", "otel.io/sql.timed.func:1 app.Pay:1", "app.Pay", "otel.io/sql.timed"},
		{"instrumentation with two branches", "otel.io/sql.conn.ExecContext:1 app.Pay:1", "otel.io/sql.conn.ExecContext:2 app.Pay:1", "", "app.Pay", "otel.io/sql.conn.ExecContext"},
		{"instrumentation on two goroutines", "app.Pay:1", traced + "app.work:1", "", "app.work", "otel.io/sql.timed"},
		{"a query builder", "orm.io/orm.Save:1 app.Pay:1", "orm.io/orm.Save:1 app.Pay:1", "", "app.Pay", "orm.io/orm.Save"},
		{"another module's own order", "a.io/store.Move:1 app.Pay:1", "a.io/store.Move:2 app.Pay:1", "", "a.io/store.Move", "a.io/store.Move"},
		{"a span that BEGIN has too", spanned + "app.Pay:2", spanned + "app.Pay:2", "app.Begin.func:2 span.NoResult.func:1 span.Trace:1 app.Begin:1 app.Pay:1", "app.Pay", "span.NoResult"},
	} {
		t.Run(c.name, func(t *testing.T) {
			held, want, begin := site(c.held), site(c.want), site(c.begin)
			if got := StepFunction(held, want, begin); got != c.today {
				t.Errorf("the function is %s, want %s", got, c.today)
			}
			if got := OtherNames(held, want, begin, false); !slices.Contains(got, c.released) {
				t.Errorf("its other names are %q, want %s among them", got, c.released)
			}
		})
	}
}

func TestAMigrationIsNamedPastItsTool(t *testing.T) {
	if got := PastTool(site("tool.io/goose.run:1 tool.io/goose.Up:1 app_test.TestMigrate.func:1"), "tool.io/goose.run"); got != "app_test.TestMigrate" {
		t.Errorf("the function is %s", got)
	}
}

func TestOnlyTestCode(t *testing.T) {
	test := newFrame("example.com/app.TestPay", "/app/pay_test.go", 1)
	for _, c := range []struct {
		name  string
		stack []*frame
		want  bool
	}{
		{"nobody", nil, false},
		{"a test", []*frame{test}, true},
		{"its fixtures", []*frame{test, newFrame("example.com/app/dbtest.Seed", "/app/dbtest/seed.go", 1)}, true},
		{"its migration tool", []*frame{test, newFrame("tool.io/goose.Up", "/go/pkg/mod/tool.io/goose@v1.0.0/up.go", 1)}, true},
		{"the application", []*frame{test, newFrame("example.com/app.Pay", "/app/pay.go", 1)}, false},
	} {
		var s Symbolizer
		s.senders.add(&model.Site{}, c.stack)
		if got := s.OnlyTestCode() != nil; got != c.want {
			t.Errorf("%s: got %t", c.name, got)
		}
	}
}
