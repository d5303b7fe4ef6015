SELECT pg_catalog.to_json(ARRAY(
  SELECT pg_catalog.json_build_object('oid', c.oid::int8, 'parent', h.inhparent::int8, 'hasHeirs', c.relhassubclass,
    'bound', pg_catalog.pg_get_expr(c.relpartbound, 0),
    'triggers', CASE WHEN c.relhastriggers THEN ARRAY(
      SELECT g.oid::int8 FROM pg_catalog.pg_trigger g
      WHERE tgrelid = c.oid AND tgparentid = 0 AND coalesce((SELECT conparentid = 0 FROM pg_catalog.pg_constraint WHERE oid = g.tgconstraint), true)) END,
    'indexes', ARRAY(
      SELECT indexrelid::int8 FROM pg_catalog.pg_index
      WHERE indrelid = c.oid AND (indisunique OR indisexclusion) AND NOT (SELECT relispartition FROM pg_catalog.pg_class WHERE oid = indexrelid)))
  FROM pg_catalog.pg_inherits h JOIN pg_catalog.pg_class c ON c.oid = h.inhrelid
  WHERE h.inhparent = ANY ({{oids .}}) ORDER BY c.oid))
