SELECT pg_catalog.to_json(ARRAY(
  SELECT pg_catalog.json_build_object('oid', p.oid::int8, 'version', {{template "function version"}},
    'name', p.proname, 'language', (SELECT lanname FROM pg_catalog.pg_language WHERE oid = p.prolang),
    'source', p.prosrc, 'standard', p.prosqlbody IS NOT NULL, 'defaults', p.pronargdefaults,
    'result', p.prorettype::pg_catalog.regtype::text, 'returnsSet', p.proretset, 'procedure', p.prokind = 'p',
    'strict', p.proisstrict,
    'searchPath', (SELECT pg_catalog.substr(s, 13) FROM pg_catalog.unnest(p.proconfig) s WHERE pg_catalog.starts_with(s, 'search_path=')),
    'paramTypes', ARRAY(
      SELECT (SELECT typname FROM pg_catalog.pg_type WHERE oid = t) FROM pg_catalog.unnest(coalesce(p.proallargtypes, p.proargtypes::oid[])) t),
    'params', ARRAY(
      SELECT pg_catalog.json_build_object('name', p.proargnames[i], 'mode', coalesce(p.proargmodes[i], 'i'))
      FROM pg_catalog.generate_series(1, coalesce(pg_catalog.cardinality(p.proargmodes), p.pronargs)) i))
  FROM pg_catalog.pg_proc p WHERE {{template "has a body"}} AND p.oid = ANY ({{oids .}})))
