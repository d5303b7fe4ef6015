package fkeys_test

import (
	"context"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/fkeys"
	"github.com/lockdep/lockdep/internal/testserver"
)

func TestMain(m *testing.M) { os.Exit(testserver.Main(m)) }

const oddName = `it's "odd"; $1 \ é`

func open(t *testing.T) fkeys.Query {
	ctx := context.Background()
	conn, err := pgx.ConnectConfig(ctx, testserver.Config(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(ctx) })
	if _, err := conn.Exec(ctx, `
		CREATE DOMAIN code AS uuid;
		CREATE TABLE seat (gone int, hall int, nr serial, tag code, note text DEFAULT 'x', PRIMARY KEY (nr, hall) INCLUDE (note));
		ALTER TABLE seat DROP gone;
		CREATE UNIQUE INDEX by_tag ON seat (tag, lower(note)) WHERE hall > 0;
		CREATE TABLE `+pgx.Identifier{oddName}.Sanitize()+` (h int, n int,
			CONSTRAINT fk FOREIGN KEY (n, h) REFERENCES seat ON DELETE SET NULL ON UPDATE CASCADE);
		CREATE FUNCTION f(a int, OUT b int, VARIADIC c int[] DEFAULT '{}') LANGUAGE sql SET search_path = public AS 'SELECT 1'`); err != nil {
		t.Fatal(err)
	}
	return func(sql string) ([]byte, error) {
		results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
		if err != nil {
			return nil, err
		}
		return results[len(results)-1].Rows[0][0], nil
	}
}

func TestTableComesWithItsParents(t *testing.T) {
	query := open(t)
	var catalog fkeys.Catalog
	name, absent := fkeys.Name{Name: oddName}, fkeys.Name{Schema: "nowhere", Name: "seat"}
	if _, read := catalog.Table(name); read || !catalog.Wanting() {
		t.Fatal("an empty catalog has read something")
	}
	catalog.Table(absent)
	catalog.Load(query)
	if table, read := catalog.Table(absent); table != nil || !read || catalog.Failure(absent) != nil {
		t.Errorf("an absent table is %v, read: %t, with %v", table, read, catalog.Failure(absent))
	}
	child, _ := catalog.Table(name)
	seat, _ := catalog.TableByOID(child.References[0].Parent)
	if catalog.Wanting() {
		t.Fatal("one load left the parent unread")
	}
	key := []*fkeys.ForeignKey{{
		Name: "fk", Columns: []string{"n", "h"}, ParentColumns: []string{"nr", "hall"}, Index: "seat_pkey",
		OnDelete: fkeys.SetNull, OnUpdate: fkeys.Cascade,
	}}
	want := &fkeys.Table{
		Schema: "public", Name: "seat", Kind: "r", ReferencedBy: key,
		Columns: []fkeys.Column{
			{Name: "hall", Number: 2, Type: "int4"},
			{Name: "nr", Number: 3, Type: "int4", HasDefault: true, Generated: true},
			{Name: "tag", Number: 4, Type: "uuid"},
			{Name: "note", Number: 5, Type: "text", HasDefault: true},
		},
		Keys: []fkeys.Key{
			{Name: "seat_pkey", Columns: []string{"nr", "hall"}, Primary: true},
			{Name: "by_tag", Columns: []string{"tag", ""}, Partial: true},
		},
	}
	if diff := cmp.Diff(want, seat, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(fkeys.OID(0), []*fkeys.Trigger{})); diff != "" {
		t.Error(diff)
	}
}

func TestFunction(t *testing.T) {
	query := open(t)
	var catalog fkeys.Catalog
	catalog.Functions(fkeys.Name{Name: "f"})
	catalog.Load(query)
	got, _ := catalog.Functions(fkeys.Name{Name: "f"})
	want := []*fkeys.Function{{
		Name: "f", Language: "sql", Source: "SELECT 1", Defaults: 1, Result: "integer", SearchPath: "public",
		Params: []fkeys.Param{{Name: "a", Mode: fkeys.In}, {Name: "b", Mode: "o"}, {Name: "c", Mode: fkeys.Variadic}},
	}}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(fkeys.OID(0))); diff != "" {
		t.Error(diff)
	}
}
