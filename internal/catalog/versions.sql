{{/*
A version is a hash of where an object's catalog rows lie (ctid) and of the transactions
that wrote them (xmin). Any DDL on the object adds, removes or rewrites one of them.

A table's own row in pg_class counts by its content, since TRUNCATE rewrites it too.
The triggers named RI_ConstraintTrigger_a_... are those of the foreign keys that point
at a table. It may have thousands, so they have a version of their own.
*/}}

{{define "action triggers"}}tgname > 'RI_ConstraintTrigger_a_' AND tgname < 'RI_ConstraintTrigger_b'{{end}}

{{define "table version" -}}
pg_catalog.hashtextextended(pg_catalog.concat(
  c.relname, c.relnamespace::pg_catalog.regnamespace, c.relkind, c.relispartition, c.relhassubclass, c.relrowsecurity, c.relchecks, CASE WHEN c.relhasrules THEN pg_catalog.concat(c.xmin, c.ctid) END,
  ARRAY(SELECT pg_catalog.concat(xmin, ctid) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0),
  ARRAY(SELECT pg_catalog.concat(xmin, ctid) FROM pg_catalog.pg_index WHERE indrelid = c.oid),
  ARRAY(SELECT pg_catalog.concat(xmin, ctid) FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND tgname <= 'RI_ConstraintTrigger_a_'),
  ARRAY(SELECT pg_catalog.concat(xmin, ctid) FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND tgname >= 'RI_ConstraintTrigger_b')), 0)
{{- end}}

{{define "dependents version" -}}
pg_catalog.hashtextextended(pg_catalog.concat(
  ARRAY(SELECT pg_catalog.concat(xmin, ctid) FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND {{template "action triggers"}}),
  ARRAY(SELECT objid {{template "rules on table"}})), 0)
{{- end}}

{{define "rules on table" -}}
FROM pg_catalog.pg_depend d WHERE d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND d.refobjid = c.oid
  AND d.deptype = 'n' AND d.classid = 'pg_catalog.pg_rewrite'::pg_catalog.regclass
{{- end}}

{{define "function version"}}pg_catalog.hashtextextended(pg_catalog.concat(p.xmin, p.ctid), 0){{end}}

{{/* The languages with these OIDs are internal and C. */}}
{{define "has a body"}}p.prolang NOT IN (12, 13){{end}}

{{/* The functions, other than built-in ones, on which some objects of a catalog depend. Their OIDs follow. */}}
{{define "calls of" -}}
FROM pg_catalog.pg_depend WHERE classid = 'pg_catalog.{{.}}'::pg_catalog.regclass AND refclassid = 'pg_catalog.pg_proc'::pg_catalog.regclass AND objid =
{{- end}}
