-- +goose Up
ALTER TABLE invoices ADD COLUMN due date;
ALTER TABLE accounts ADD COLUMN days_to_pay int;
