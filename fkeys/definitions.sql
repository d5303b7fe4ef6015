-- These functions wait behind another session's ACCESS EXCLUSIVE lock, so they
-- run apart from the rest, and give up soon.
SET LOCAL lock_timeout = '20ms';
SELECT pg_catalog.json_object_agg(o, CASE kind
    WHEN 'view' THEN pg_catalog.pg_get_viewdef(o::oid)
    WHEN 'trigger' THEN pg_catalog.pg_get_triggerdef(o::oid)
    ELSE pg_catalog.pg_get_function_sqlbody(o::oid) END)
FROM pg_catalog.json_each_text($1) w (o, kind)
