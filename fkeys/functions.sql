WITH named AS (
  SELECT w.nr, ARRAY(
    SELECT p.oid::int8 FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
    WHERE p.proname = (w.name ->> 'name')::name AND CASE w.name ->> 'schema'
      WHEN '' THEN n.nspname = ANY (pg_catalog.current_schemas(true)) AND n.nspname <> 'pg_catalog'
      WHEN 'pg_temp' THEN n.oid = pg_catalog.pg_my_temp_schema()
      ELSE n.nspname = w.name ->> 'schema' END
    ORDER BY pg_catalog.array_position(pg_catalog.current_schemas(true), n.nspname), p.oid) AS oids
  FROM pg_catalog.json_array_elements($1 -> 'names') WITH ORDINALITY w (name, nr)
)
SELECT pg_catalog.json_build_object(
  'named', (SELECT pg_catalog.json_agg(oids ORDER BY nr) FROM named),
  'functions', ARRAY(
    SELECT pg_catalog.json_build_object('oid', p.oid::int8, 'name', p.proname, 'language', l.lanname,
      'source', p.prosrc, 'standard', p.prosqlbody IS NOT NULL, 'defaults', p.pronargdefaults,
      'result', p.prorettype::regtype::text, 'returnsSet', p.proretset, 'procedure', p.prokind = 'p',
      'strict', p.proisstrict,
      'searchPath', (SELECT pg_catalog.substr(s, 13) FROM pg_catalog.unnest(p.proconfig) s WHERE s LIKE 'search\_path=%'),
      'params', ARRAY(
        SELECT pg_catalog.json_build_object('name', p.proargnames[i], 'mode', coalesce(p.proargmodes[i], 'i'))
        FROM pg_catalog.generate_series(1, coalesce(pg_catalog.cardinality(p.proargmodes), p.pronargs)) i))
    FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = p.prolang
    WHERE l.lanname NOT IN ('c', 'internal') AND p.oid = ANY (ARRAY(
      SELECT pg_catalog.unnest(oids)::oid FROM named
      UNION SELECT o::oid FROM pg_catalog.json_array_elements_text($1 -> 'oids') o))))
