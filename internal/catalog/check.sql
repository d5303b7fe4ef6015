{{/* Nothing here locks a user's table, and to_regclass is avoided because it raises an error for a schema that the role may not use. */ -}}
SELECT pg_catalog.json_build_object(
  'server', pg_catalog.date_part('epoch', pg_catalog.pg_postmaster_start_time()), 'database', pg_catalog.current_database(),
  'release', pg_catalog.current_setting('server_version_num')::int4,
  'progress', pg_catalog.pg_current_snapshot(), 'path', pg_catalog.current_schemas(true), 'schemas', n.names, 'schemasVersion', n.version
{{- if or .Tables .TableOIDs}},
  'tables', ARRAY(
    SELECT pg_catalog.json_build_object('oid', c.oid::int8, 'schema', c.relnamespace::int8, 'name', c.relname, 'version', {{template "table version"}})
    FROM pg_catalog.pg_class c
    WHERE c.relname = ANY ({{names .Tables}}) AND c.relnamespace = ANY (n.oids){{if .TableOIDs}} OR c.oid = ANY ({{oids .TableOIDs}}){{end}})
{{- end}}
{{- if .Dependents}},
  'dependents', ARRAY(
    SELECT pg_catalog.json_build_object('oid', c.oid::int8, 'version', {{template "dependents version"}})
    FROM pg_catalog.unnest({{oids .Dependents}}) c (oid))
{{- end}}
{{- if .Referenced}},
  'referenced', (
    SELECT pg_catalog.json_object_agg(c.oid, ARRAY(
      SELECT DISTINCT refobjsubid FROM pg_catalog.pg_depend
      WHERE refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND refobjid = c.oid
        AND deptype = 'n' AND classid = 'pg_catalog.pg_constraint'::pg_catalog.regclass))
    FROM pg_catalog.unnest({{oids .Referenced}}) c (oid))
{{- end}}
{{- if or .Functions .FunctionOIDs}},
  'functions', ARRAY(
    SELECT pg_catalog.json_build_object('oid', p.oid::int8, 'schema', p.pronamespace::int8, 'name', p.proname, 'version', {{template "function version"}})
    FROM pg_catalog.pg_proc p
    WHERE {{template "has a body"}}
      AND (p.proname = ANY ({{names .Functions}}) AND p.pronamespace = ANY (n.oids){{if .FunctionOIDs}} OR p.oid = ANY ({{oids .FunctionOIDs}}){{end}}))
{{- end}})
FROM (
  SELECT pg_catalog.array_agg(oid) FILTER (WHERE asked), pg_catalog.json_object_agg(oid, nspname) FILTER (WHERE asked),
    pg_catalog.sum(pg_catalog.hashtext(pg_catalog.concat(xmin, ctid)))
  FROM (SELECT oid, nspname, xmin, ctid, nspname = ANY ((SELECT pg_catalog.current_schemas(true)) || {{names .Schemas}}) AS asked FROM pg_catalog.pg_namespace) n
) n (oids, names, version)
