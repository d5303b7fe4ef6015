// Package released holds later versions to what 0.1.0 promised. Its tests read
// files that 0.1.0 wrote, and "make lint" compares the API with testdata/api.
package released
