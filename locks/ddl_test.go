package locks_test

import (
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/lockdep/lockdep/locks"
)

const ddlSchema = `
CREATE TABLE city (id int PRIMARY KEY, code text UNIQUE, n int);
CREATE TABLE shop (id int PRIMARY KEY, city int REFERENCES city, n int, m int CHECK (m > 0));
CREATE INDEX shop_n ON shop (n);
ALTER TABLE shop ADD CONSTRAINT later FOREIGN KEY (n) REFERENCES city NOT VALID;
CREATE TABLE till (id int, shop int REFERENCES shop);
CREATE TABLE sale (id int, city int REFERENCES city) PARTITION BY RANGE (id);
CREATE TABLE sale_1 PARTITION OF sale FOR VALUES FROM (0) TO (10);
CREATE TABLE spare (id int, city int);
CREATE TABLE day (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE day_1 PARTITION OF day FOR VALUES FROM (0) TO (10);
CREATE TABLE shift (day int REFERENCES day);
CREATE TABLE plain (id int);
CREATE TABLE elder (id int);
CREATE TABLE heir () INHERITS (elder);
CREATE VIEW plain_view AS SELECT id FROM plain;
CREATE MATERIALIZED VIEW total AS SELECT id FROM till;
CREATE UNIQUE INDEX ON total (id);
CREATE FUNCTION nothing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER t BEFORE UPDATE ON shop FOR EACH ROW EXECUTE FUNCTION nothing();
CREATE POLICY p ON shop USING (true);`

var migrations = []string{
	"ALTER TABLE shop ADD x int",
	"ALTER TABLE plain ADD x int REFERENCES city",
	"ALTER TABLE shop DROP m",
	"ALTER TABLE shop DROP city",
	"ALTER TABLE city DROP id CASCADE",
	"ALTER TABLE plain DROP id CASCADE",
	"ALTER TABLE elder ADD x int",
	"ALTER TABLE ONLY elder ALTER id SET DEFAULT 1",
	"TRUNCATE elder",
	"DO $$ BEGIN EXECUTE format('ALTER TABLE %I ADD %I int', 'shop', 'x'); END $$",
	"ALTER TABLE shop ALTER m TYPE bigint",
	"ALTER TABLE shop ALTER city TYPE bigint",
	"ALTER TABLE shop ALTER id TYPE bigint",
	"ALTER TABLE shop ALTER n SET DEFAULT 1, ALTER n SET NOT NULL",
	"ALTER TABLE shop ALTER n SET STATISTICS 10",
	"ALTER TABLE shop ALTER n SET (n_distinct = 1)",
	"ALTER TABLE shop ALTER n SET STORAGE PLAIN",
	"ALTER TABLE shop SET (fillfactor = 50)",
	"ALTER TABLE shop CLUSTER ON shop_n",
	"ALTER TABLE shop ADD CHECK (n > 0) NOT VALID",
	"ALTER TABLE shop ADD UNIQUE (m)",
	"ALTER TABLE plain ADD FOREIGN KEY (id) REFERENCES city",
	"ALTER TABLE plain ADD FOREIGN KEY (id) REFERENCES city NOT VALID, ALTER id SET STATISTICS 1",
	"ALTER TABLE shop VALIDATE CONSTRAINT later",
	"ALTER TABLE shop ALTER CONSTRAINT later DEFERRABLE",
	"ALTER TABLE shop DROP CONSTRAINT later",
	"ALTER TABLE shop DROP CONSTRAINT shop_m_check",
	"ALTER TABLE shop DROP CONSTRAINT shop_pkey CASCADE",
	"ALTER TABLE shop DISABLE TRIGGER t",
	"ALTER TABLE shop ENABLE ROW LEVEL SECURITY",
	"ALTER TABLE shop REPLICA IDENTITY FULL",
	"ALTER TABLE shop RENAME n TO k",
	"ALTER TABLE shop RENAME TO store",
	"ALTER TABLE spare INHERIT plain",
	"ALTER TABLE sale ADD x int",
	"ALTER TABLE sale DETACH PARTITION sale_1",
	"ALTER TABLE day DETACH PARTITION day_1",
	"ALTER TABLE sale ATTACH PARTITION spare FOR VALUES FROM (10) TO (20)",
	"CREATE TABLE sale_2 PARTITION OF sale FOR VALUES FROM (10) TO (20)",
	"CREATE TABLE day_2 PARTITION OF day FOR VALUES FROM (10) TO (20)",
	"CREATE TABLE fresh (id int REFERENCES city, s int, FOREIGN KEY (s) REFERENCES shop); CREATE INDEX ON fresh (id)",
	"CREATE TABLE fresh (LIKE shop)",
	"CREATE TABLE fresh AS SELECT * FROM shop",
	"CREATE INDEX ON shop (m)",
	"ALTER INDEX shop_n RENAME TO other",
	"DROP INDEX shop_n",
	"DROP INDEX IF EXISTS absent",
	"REINDEX TABLE shop",
	"REINDEX INDEX shop_n",
	"DROP TABLE shift",
	"DROP TABLE IF EXISTS absent",
	"DROP TABLE sale_1",
	"DROP TABLE city CASCADE",
	"DROP TABLE plain CASCADE",
	"TRUNCATE till, plain",
	"TRUNCATE city CASCADE",
	"CREATE TRIGGER u AFTER INSERT ON shop EXECUTE FUNCTION nothing()",
	"ALTER TRIGGER t ON shop RENAME TO u",
	"DROP TRIGGER t ON shop",
	"CREATE POLICY q ON shop USING (true)",
	"DROP POLICY p ON shop",
	"CREATE VIEW v AS SELECT * FROM shop",
	"CREATE OR REPLACE VIEW plain_view AS SELECT id FROM plain WHERE id > 0",
	"DROP VIEW plain_view",
	"REFRESH MATERIALIZED VIEW total",
	"REFRESH MATERIALIZED VIEW CONCURRENTLY total",
	"CLUSTER shop USING shop_n",
	"ANALYZE shop",
	"COMMENT ON COLUMN shop.n IS 'x'",
	"CREATE STATISTICS s ON n, m FROM shop",
	"DO $$ BEGIN ALTER TABLE shop ADD x int; END $$",
}

func TestDDLLocksMatchTheServer(t *testing.T) {
	t.Parallel()
	b := newBench(t, ddlSchema)
	b.recorder.WatchDDL()
	conn := b.traced(pgx.QueryExecModeCacheStatement)
	for _, sql := range migrations {
		b.run(conn, "BEGIN", sql)
		server := b.tableLocks(conn)
		inferred, notes := b.inferred(conn)
		b.exec(conn, "ROLLBACK")
		b.compare(server, inferred, notes, []string{sql})
		for _, held := range inferred {
			if !slices.Contains(server, serverLock{class: locks.Class{Kind: held.Class.Kind, Name: held.Class.Name}, mode: held.Mode}) {
				t.Errorf("%s: the server holds %v, but not %s %s", sql, server, held.Class, held.Mode)
			}
		}
	}
}
