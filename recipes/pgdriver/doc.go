// Package pgdriver runs the application of the bun recipe on bun's own driver.
package pgdriver
