package parser

import "strings"

var aggregates = wordSet(`array_agg avg bool_and bool_or count every json_agg json_object_agg
	jsonb_agg jsonb_object_agg max min string_agg sum`)

// common spares the usual built-in functions a lookup. One that is missing costs that lookup
// and nothing else, so it leaves out the plain verbs that a user may well take, such as replace.
var common = wordSet(`abs array_append array_length array_lower array_position array_remove
	array_to_string array_upper cardinality ceil clock_timestamp concat concat_ws current_database
	current_schema current_setting currval date_trunc floor format gen_random_uuid
	generate_series hashtext hashtextextended json_build_object jsonb_array_elements
	jsonb_build_object jsonb_set lastval length lower make_interval md5 nextval now random
	row_number row_to_json set_config setval split_part string_to_array substr to_char
	to_json to_jsonb to_regclass to_timestamp txid_current unnest upper
	pg_advisory_lock pg_advisory_lock_shared pg_advisory_unlock pg_advisory_unlock_all pg_advisory_unlock_shared
	pg_advisory_xact_lock pg_advisory_xact_lock_shared pg_try_advisory_lock pg_try_advisory_lock_shared
	pg_try_advisory_xact_lock pg_try_advisory_xact_lock_shared pg_backend_pid pg_blocking_pids pg_cancel_backend
	pg_current_xact_id pg_notify pg_sleep pg_table_is_visible pg_terminate_backend pg_trigger_depth pg_typeof`)

// generators give another value at each call. Some come from uuid-ossp and pgcrypto.
var generators = wordSet(`gen_random_bytes gen_random_uuid nextval uuid_generate_v1 uuid_generate_v1mc
	uuid_generate_v4 uuid_generate_v7 uuidv4 uuidv7`)

// seeds are what home-made IDs are built from.
var seeds = wordSet(`clock_timestamp pg_current_xact_id random txid_current`)

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// IsBuiltin reports whether a function is known to be the server's own.
func IsBuiltin(function Name) bool {
	return IsSystem(function) || function.Schema == "" && (common[function.Name] || aggregates[function.Name] || strings.HasPrefix(function.Name, "pg_get_"))
}

// IsGenerator reports whether a function gives a value that no other call does.
func IsGenerator(function string) bool { return generators[function] }

// IsSystem reports whether a name is written as one of the server's catalog.
func IsSystem(name Name) bool {
	return name.Schema == "pg_catalog" || name.Schema == "information_schema"
}

// MayBeSystem reports whether a table is the server's, unless the search path has one of its name.
func MayBeSystem(table Name) bool { return table.Schema == "" && strings.HasPrefix(table.Name, "pg_") }
