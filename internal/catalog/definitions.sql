{{/*
These functions wait behind another session's ACCESS EXCLUSIVE lock, so they run apart
from the rest, and give up soon. With no search path they qualify every name, so that
the texts mean the same on every connection.
*/ -}}
SET LOCAL lock_timeout = '20ms'; /* lockdep */ SET LOCAL search_path = '';
/* lockdep */ SELECT pg_catalog.to_json(ARRAY[{{range $i, $d := .}}{{if $i}}, {{end}}
{{- if .Column}}(SELECT pg_catalog.pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef WHERE adrelid = {{.OID}} AND adnum = {{.Column}})
{{- else}}pg_catalog.{{.Function}}({{.OID}}){{end}}{{end}}])
