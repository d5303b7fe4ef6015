SELECT pg_catalog.to_json(pg_catalog.current_schemas(true)) FROM (
  SELECT {{range $i, $s := .}}{{if $i}}, {{end}}pg_catalog.set_config({{text .Name}}, {{if .Reset}}NULL{{else}}{{text .Value}}{{end}}, true){{end}} OFFSET 0) settings
