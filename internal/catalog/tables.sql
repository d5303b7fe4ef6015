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
    'hasHeirs', c.relhassubclass,
    'partitionNumbers', CASE WHEN c.relkind = 'p' THEN (SELECT partattrs::int2[] FROM pg_catalog.pg_partitioned_table WHERE partrelid = c.oid) END,
    'checkCalls', CASE WHEN c.relchecks > 0 THEN ARRAY(
      SELECT refobjid::int8 {{template "calls of" "pg_constraint"}} ANY (ARRAY(SELECT oid FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'c'))) END,
    'policiesCall', c.relrowsecurity AND EXISTS (
      SELECT {{template "calls of" "pg_policy"}} ANY (ARRAY(SELECT oid FROM pg_catalog.pg_policy WHERE polrelid = c.oid)) OFFSET 0),
    {{- if .ForDDL}}
    'unvalidated', (SELECT pg_catalog.json_object_agg(conname, confrelid::int8) FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND contype = 'f' AND NOT convalidated),
    {{- end}}
    'columns', ARRAY(
      SELECT pg_catalog.json_build_object('name', a.attname, 'number', a.attnum,
        'type', (SELECT coalesce((SELECT b.typname FROM pg_catalog.pg_type b WHERE b.oid = t.typbasetype), t.typname)
          FROM pg_catalog.pg_type t WHERE t.oid = a.atttypid),
        'ignoresCase', CASE WHEN a.attcollation > 100 THEN (SELECT NOT collisdeterministic FROM pg_catalog.pg_collation WHERE oid = a.attcollation) END,
        'hasDefault', a.atthasdef OR a.attidentity <> '', 'identity', a.attidentity <> '', 'computed', a.attgenerated = 's',
        'default', CASE WHEN a.atthasdef THEN (
          SELECT pg_catalog.json_build_object('text', CASE WHEN a.attgenerated = '' THEN pg_catalog.pg_get_expr(d.adbin, 0) END,
            'isCall', a.attgenerated = '' AND d.adbin::text LIKE '%:funcformat 0%',
            'calls', ARRAY(SELECT refobjid::int8 {{template "calls of" "pg_attrdef"}} d.oid))
          FROM pg_catalog.pg_attrdef d WHERE d.adrelid = c.oid AND d.adnum = a.attnum) END)
      FROM pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
      ORDER BY a.attnum),
    'indexes', ARRAY(
      SELECT pg_catalog.json_build_object('oid', i.indexrelid::int8, 'primary', i.indisprimary, 'unique', i.indisunique, 'partial', i.indpred IS NOT NULL,
        'name', (SELECT relname FROM pg_catalog.pg_class WHERE oid = i.indexrelid),
        {{- /* PostgreSQL 14 has no indnullsnotdistinct, so it cannot be named as a column. */}}
        'nullsNotDistinct', CASE WHEN NOT i.indisprimary THEN pg_catalog.to_json(i) -> 'indnullsnotdistinct' END,
        'constraint', CASE WHEN i.indisexclusion OR NOT i.indimmediate THEN (
          SELECT pg_catalog.json_build_object('deferrable', condeferrable, 'deferred', condeferred, 'operators', conexclop::pg_catalog.regoperator[])
          FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND conindid = i.indexrelid AND contype IN ('p', 'u', 'x')) END,
        'numbers', (i.indkey::int2[])[0:i.indnkeyatts - 1])
      FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND (i.indisunique OR i.indisexclusion) AND i.indisready
      ORDER BY i.indisprimary DESC, i.indexrelid),
    'triggers', ARRAY(SELECT {{template "trigger"}} FROM {{template "triggers of c" .Is14}} WHERE NOT ({{template "action triggers"}})))
  FROM pg_catalog.pg_class c
  WHERE c.oid = ANY ({{oids .OIDs}}{{if .Ahead}} || ARRAY(
    SELECT oid FROM pg_catalog.pg_class
    WHERE oid > {{.Last}} AND relkind = 'r' AND relnamespace = (SELECT relnamespace FROM pg_catalog.pg_class WHERE oid = {{.Last}})
    ORDER BY oid LIMIT {{.Ahead}}){{end}})))
