{{define "setting"}}pg_catalog.set_config({{text .Name}}, {{if .Reset}}NULL{{else}}{{text .Value}}{{end}}, true){{end -}}
SELECT pg_catalog.to_json(pg_catalog.current_schemas(true)) FROM (
  SELECT {{range $i, $s := .}}{{if $i}}, {{end}}{{template "setting" .}}{{end}} OFFSET 0) settings
