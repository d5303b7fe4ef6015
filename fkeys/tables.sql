-- Every name is qualified, since the search path is the user's. Nothing here
-- locks a user's table, and to_regclass is avoided because it raises an error
-- for a schema that the role may not use.
WITH RECURSIVE named AS (
  SELECT w.nr, (
    SELECT coalesce((SELECT i.indrelid FROM pg_catalog.pg_index i WHERE i.indexrelid = c.oid), c.oid)
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relname = (w.name ->> 'name')::name AND CASE w.name ->> 'schema'
      WHEN '' THEN n.nspname = ANY (pg_catalog.current_schemas(true))
      WHEN 'pg_temp' THEN n.oid = pg_catalog.pg_my_temp_schema()
      ELSE n.nspname = w.name ->> 'schema' END
    ORDER BY pg_catalog.array_position(pg_catalog.current_schemas(true), n.nspname) LIMIT 1) AS oid
  FROM pg_catalog.json_array_elements($1 -> 'names') WITH ORDINALITY w (name, nr)
), wanted (oid) AS (
  SELECT oid FROM named
  UNION SELECT o::oid FROM pg_catalog.json_array_elements_text($1 -> 'oids') o
  UNION SELECT up.oid FROM wanted w, LATERAL (
    SELECT confrelid FROM pg_catalog.pg_constraint WHERE conrelid = w.oid AND contype = 'f' AND conparentid = 0
    UNION ALL SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = w.oid) up (oid)
)
SELECT pg_catalog.json_build_object(
  'named', ARRAY(SELECT coalesce(oid::int8, 0) FROM named ORDER BY nr),
  'tables', ARRAY(
    SELECT pg_catalog.json_build_object(
      'oid', c.oid::int8, 'name', c.relname, 'kind', c.relkind, 'temporary', c.relpersistence = 't',
      'schema', (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = c.relnamespace),
      'root', CASE WHEN c.relispartition THEN pg_catalog.pg_partition_root(c.oid)::oid::int8 END,
      'hasRules', c.relhasrules AND EXISTS (
        SELECT FROM pg_catalog.pg_rewrite WHERE ev_class = c.oid AND ev_type <> '1' OFFSET 0),
      'views', ARRAY(
        SELECT DISTINCT (SELECT ev_class::int8 FROM pg_catalog.pg_rewrite WHERE oid = d.objid) FROM pg_catalog.pg_depend d
        WHERE d.refclassid = 'pg_catalog.pg_class'::regclass AND d.refobjid = c.oid AND d.deptype = 'n'
          AND d.classid = 'pg_catalog.pg_rewrite'::regclass),
      'columns', ARRAY(
        SELECT pg_catalog.json_build_object('name', a.attname, 'number', a.attnum,
          'calls', CASE WHEN a.atthasdef THEN ARRAY(
            SELECT refobjid::int8 FROM pg_catalog.pg_depend
            WHERE classid = 'pg_catalog.pg_attrdef'::regclass AND refclassid = 'pg_catalog.pg_proc'::regclass
              AND objid = (SELECT oid FROM pg_catalog.pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum)) END,
          'type', (SELECT coalesce((SELECT b.typname FROM pg_catalog.pg_type b WHERE b.oid = t.typbasetype), t.typname)
            FROM pg_catalog.pg_type t WHERE t.oid = a.atttypid),
          'hasDefault', a.atthasdef OR a.attidentity <> '',
          'generated', a.attidentity <> '' OR a.atthasdef AND a.attgenerated = '' AND (
            SELECT d.adbin::text LIKE '%:funcformat 0%' FROM pg_catalog.pg_attrdef d
            WHERE d.adrelid = c.oid AND d.adnum = a.attnum))
        FROM pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
        ORDER BY a.attnum),
      'keys', ARRAY(
        SELECT pg_catalog.json_build_object('primary', i.indisprimary, 'partial', i.indpred IS NOT NULL,
          'name', (SELECT relname FROM pg_catalog.pg_class WHERE oid = i.indexrelid),
          'numbers', (i.indkey::int2[])[0:i.indnkeyatts - 1])
        FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND i.indisunique AND i.indisready
        ORDER BY i.indisprimary DESC, i.indexrelid),
      'triggers', ARRAY(
        SELECT pg_catalog.json_build_object('oid', g.oid::int8, 'name', g.tgname, 'type', g.tgtype,
          'function', g.tgfoid::int8, 'foreignKey', g.tgconstraint::int8,
          'enforces', g.tgisinternal AND g.tgconstrrelid <> 0, 'numbers', g.tgattr::int2[],
          'deferrable', g.tgdeferrable, 'deferred', g.tginitdeferred, 'conditional', g.tgqual IS NOT NULL,
          'oldTable', g.tgoldtable, 'newTable', g.tgnewtable,
          'checks', g.tgfoid IN ('pg_catalog."RI_FKey_check_ins"'::regproc, 'pg_catalog."RI_FKey_check_upd"'::regproc))
        FROM pg_catalog.pg_trigger g WHERE g.tgrelid = c.oid AND g.tgenabled IN ('O', 'A') ORDER BY g.tgname),
      'foreignKeys', ARRAY(
        SELECT pg_catalog.json_build_object('oid', k.oid::int8, 'name', k.conname,
          'child', k.conrelid::int8, 'parent', k.confrelid::int8, 'onDelete', k.confdeltype, 'onUpdate', k.confupdtype,
          'index', (SELECT relname FROM pg_catalog.pg_class WHERE oid = k.conindid),
          'columns', ARRAY(SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = k.conrelid AND attnum = n)
            FROM pg_catalog.unnest(k.conkey) n),
          'setColumns', ARRAY(SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = k.conrelid AND attnum = n)
            FROM pg_catalog.unnest(k.confdelsetcols) n),
          'parentColumns', ARRAY(SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = k.confrelid AND attnum = n)
            FROM pg_catalog.unnest(k.confkey) n))
        FROM pg_catalog.pg_constraint k
        WHERE k.contype = 'f' AND k.oid = ANY (ARRAY(SELECT tgconstraint FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid))
        ORDER BY k.oid))
    FROM pg_catalog.pg_class c
    WHERE c.oid = ANY (ARRAY(SELECT oid FROM wanted
      WHERE oid <> ALL (ARRAY(SELECT o::oid FROM pg_catalog.json_array_elements_text($1 -> 'known') o))))))
