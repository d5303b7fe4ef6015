SELECT pg_catalog.to_json(ARRAY(
  SELECT pg_catalog.json_build_object('oid', c.oid::int8, 'version', {{template "dependents version"}},
    'columns', (SELECT pg_catalog.json_agg(pg_catalog.json_build_object('number', attnum, 'name', attname)) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0),
    'views', ARRAY(SELECT DISTINCT (SELECT ev_class::int8 FROM pg_catalog.pg_rewrite WHERE oid = d.objid) {{template "rules on table"}}),
    'triggers', ARRAY(SELECT {{template "trigger"}} FROM {{template "triggers of c" .Is14}} WHERE {{template "action triggers"}}))
  FROM pg_catalog.unnest({{oids .OIDs}}) c (oid)))
