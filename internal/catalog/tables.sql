SELECT pg_catalog.to_json(ARRAY(
  SELECT pg_catalog.json_build_object(
    'oid', c.oid::int8, 'version', {{template "table version"}},
    'name', c.relname, 'kind', c.relkind, 'temporary', c.relpersistence = 't',
    'schema', (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace),
    'root', CASE WHEN c.relispartition THEN pg_catalog.pg_partition_root(c.oid)::oid::int8 END,
    'ancestors', CASE WHEN c.relispartition THEN ARRAY(
      SELECT (SELECT relname FROM pg_catalog.pg_class WHERE oid = relid) FROM pg_catalog.pg_partition_ancestors(c.oid) WHERE relid <> c.oid) END,
    {{- /* Given no table, pg_get_expr locks none. */}}
    'list', CASE WHEN c.relispartition THEN (
      SELECT pg_catalog.json_build_object('bound', pg_catalog.pg_get_expr(c.relpartbound, 0),
        'column', (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = partrelid AND attnum = partattrs[0]))
      FROM pg_catalog.pg_partitioned_table
      WHERE partstrat = 'l' AND partrelid = (SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid)) END,
    'indexOf', CASE WHEN c.relkind IN ('i', 'I') THEN (SELECT indrelid::int8 FROM pg_catalog.pg_index WHERE indexrelid = c.oid) END,
    'hasRules', c.relhasrules AND EXISTS (SELECT FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND ev_type <> '1' OFFSET 0),
    'owners', ARRAY(
      WITH RECURSIVE up (oid, depth) AS (
        SELECT c.oid, 0
        UNION ALL SELECT k.confrelid, depth + 1 FROM up, LATERAL (
          SELECT confrelid FROM pg_catalog.pg_constraint
          WHERE conrelid = up.oid AND contype = 'f' AND conparentid = 0 AND (depth = 0 OR confrelid <> conrelid) OFFSET 0) k
        WHERE depth = 0 OR depth < 5 AND up.oid <> c.oid)
      SELECT (SELECT relname FROM pg_catalog.pg_class WHERE oid = up.oid) FROM up WHERE depth > 0 LIMIT 64),
    'columns', ARRAY(
      SELECT pg_catalog.json_build_object('name', a.attname, 'number', a.attnum,
        'type', (SELECT coalesce((SELECT b.typname FROM pg_catalog.pg_type b WHERE b.oid = t.typbasetype), t.typname)
          FROM pg_catalog.pg_type t WHERE t.oid = a.atttypid),
        'hasDefault', a.atthasdef OR a.attidentity <> '',
        'calls', CASE WHEN a.atthasdef THEN ARRAY(
          SELECT refobjid::int8 FROM pg_catalog.pg_depend
          WHERE classid = 'pg_catalog.pg_attrdef'::pg_catalog.regclass AND refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass
            AND objid = (SELECT oid FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum)) END,
        'generated', a.attidentity <> '' OR a.atthasdef AND a.attgenerated = '' AND (
          {{- /* 2077 and 3294 are current_setting, which gives many rows one value. 1574 is nextval. */}}
          SELECT d.adbin::text LIKE '%:funcformat 0%' AND (d.adbin::text NOT LIKE ALL ('{"%:funcid 2077 %","%:funcid 3294 %"}') OR d.adbin::text LIKE '%:funcid 1574 %')
          FROM pg_catalog.pg_attrdef d WHERE d.adrelid = c.oid AND d.adnum = a.attnum))
      FROM pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
      ORDER BY a.attnum),
    'keys', ARRAY(
      SELECT pg_catalog.json_build_object('primary', i.indisprimary, 'partial', i.indpred IS NOT NULL,
        'name', (SELECT relname FROM pg_catalog.pg_class WHERE oid = i.indexrelid),
        'deferred', CASE WHEN NOT i.indimmediate THEN (
          SELECT condeferred FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND conindid = i.indexrelid AND contype IN ('p', 'u')) END,
        'numbers', (i.indkey::int2[])[0:i.indnkeyatts - 1])
      FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND i.indisunique AND i.indisready
      ORDER BY i.indisprimary DESC, i.indexrelid),
    'triggers', ARRAY(SELECT {{template "trigger"}} FROM pg_catalog.pg_trigger g WHERE tgrelid = c.oid AND NOT ({{template "action triggers"}})))
  FROM pg_catalog.pg_class c
  WHERE c.oid = ANY ({{oids .OIDs}}{{if .Ahead}} || ARRAY(
    SELECT oid FROM pg_catalog.pg_class
    WHERE oid > {{.Last}} AND relkind = 'r' AND relnamespace = (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = {{.Last}})
    ORDER BY oid LIMIT {{.Ahead}}){{end}})))
