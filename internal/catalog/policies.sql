{{/* pg_get_expr can wait for DDL, as in definitions.sql. */ -}}
SET LOCAL lock_timeout = '20ms';
/* lockdep */ SELECT pg_catalog.to_json(ARRAY(
  SELECT pg_catalog.json_build_object('name', polname, 'command', polcmd,
    'using', pg_catalog.pg_get_expr(polqual, polrelid), 'check', pg_catalog.pg_get_expr(polwithcheck, polrelid))
  FROM pg_catalog.pg_policy
  WHERE polrelid = {{.Table}} AND settings.path = '' AND pg_catalog.row_security_active(polrelid)
    AND EXISTS (SELECT FROM pg_catalog.unnest(polroles) r WHERE CASE WHEN r = 0 THEN true ELSE pg_catalog.pg_has_role(r, 'USAGE') END)
  ORDER BY polname))
FROM (SELECT {{range .Settings}}{{template "setting" .}}, {{end}}pg_catalog.set_config('search_path', '', true) AS path OFFSET 0) settings
