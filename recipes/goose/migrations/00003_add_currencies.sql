-- +goose Up
ALTER TABLE invoices ADD COLUMN currency text;
ALTER TABLE accounts ADD COLUMN currency text;
