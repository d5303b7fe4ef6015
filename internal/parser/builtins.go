package parser

import "strings"

var aggregates = wordSet(`array_agg avg bool_and bool_or count every json_agg json_object_agg
	jsonb_agg jsonb_object_agg max min string_agg sum`)

// common spares the usual built-in functions a lookup. One that is missing
// costs that lookup and nothing else.
var common = wordSet(`abs array_append array_length array_lower array_position array_remove
	array_to_string array_upper cardinality ceil clock_timestamp concat concat_ws current_database
	current_schema current_setting currval date_trunc decode encode floor format gen_random_uuid
	generate_series hashtext hashtextextended json_build_object jsonb_array_elements
	jsonb_build_object jsonb_set lastval left length lower make_interval md5 nextval now random rank
	repeat replace right round row_number row_to_json set_config setval split_part string_to_array substr to_char
	to_json to_jsonb to_regclass to_timestamp txid_current unnest upper version`)

func wordSet(text string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		set[word] = true
	}
	return set
}

// IsBuiltin reports whether a function is known to be the server's own.
func IsBuiltin(function Name) bool {
	return IsSystem(function) || function.Schema == "" && (common[function.Name] || aggregates[function.Name])
}

// IsSystem reports whether a name belongs to the server's catalog.
func IsSystem(name Name) bool {
	return name.Schema == "pg_catalog" || name.Schema == "information_schema" ||
		name.Schema == "" && strings.HasPrefix(name.Name, "pg_")
}
