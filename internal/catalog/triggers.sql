{{/* A row of pg_trigger named g, with the foreign key that it enforces, if any. */}}
{{define "trigger" -}}
pg_catalog.json_build_object('oid', g.oid::int8, 'name', g.tgname, 'type', g.tgtype, 'function', g.tgfoid::int8,
  'enabled', g.tgenabled IN ('O', 'A'), 'numbers', g.tgattr::int2[],
  'deferrable', g.tgdeferrable, 'deferred', g.tginitdeferred, 'conditional', g.tgqual IS NOT NULL,
  'oldTable', g.tgoldtable, 'newTable', g.tgnewtable,
  'enforces', CASE WHEN g.tgisinternal AND g.tgconstrrelid <> 0 THEN (
    SELECT pg_catalog.json_build_object('oid', k.oid::int8, 'name', k.conname,
      'child', k.conrelid::int8, 'parent', k.confrelid::int8, 'onDelete', k.confdeltype, 'onUpdate', k.confupdtype,
      'parentName', (SELECT relname FROM pg_catalog.pg_class WHERE oid = k.confrelid),
      'index', (SELECT relname FROM pg_catalog.pg_class WHERE oid = k.conindid),
      'childNumbers', k.conkey, 'parentNumbers', k.confkey,
      {{- /* PostgreSQL 14 has no confdelsetcols, so it cannot be named as a column. */}}
      'setNumbers', CASE WHEN k.confdeltype IN ('n', 'd') THEN pg_catalog.to_json(k) -> 'confdelsetcols' END,
      'otherColumns', (SELECT pg_catalog.json_agg(pg_catalog.json_build_object('number', attnum, 'name', attname)) FROM pg_catalog.pg_attribute
        WHERE attrelid = g.tgconstrrelid AND attnum = ANY (k.conkey || k.confkey)))
    FROM pg_catalog.pg_constraint k WHERE k.oid = g.tgconstraint AND k.contype = 'f') END)
{{- end}}

{{/* The triggers of the table c. PostgreSQL 14 gives those of a foreign key only to the partitions, so their parent's are made up. */}}
{{define "triggers of c" -}}
(SELECT oid, tgname, tgtype, tgfoid, tgenabled, tgattr::int2[], tgdeferrable, tginitdeferred, tgqual, tgoldtable, tgnewtable, tgisinternal, tgconstrrelid, tgconstraint
  FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid
  {{- if .}}
  UNION ALL
  SELECT k.oid, pg_catalog.concat('RI_ConstraintTrigger_', side, '_', k.oid)::name, type::int2, 0::oid, 'O'::"char", '{}', condeferrable AND waits, condeferred AND waits,
    NULL, NULL, NULL, true, other, k.oid
  FROM pg_catalog.pg_constraint k, LATERAL (VALUES
    ('c', 5, conrelid, confrelid, true), ('c', 17, conrelid, confrelid, true),
    ('a', 9, confrelid, conrelid, confdeltype = 'a'), ('a', 17, confrelid, conrelid, confupdtype = 'a')) t (side, type, own, other, waits)
  WHERE (SELECT relkind = 'p' FROM pg_catalog.pg_class WHERE oid = c.oid) AND contype = 'f' AND conparentid = 0 AND own = c.oid
  {{- end}}) g
{{- end}}
