-- +goose Up
CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL);
CREATE TABLE invoices (id bigint PRIMARY KEY, state text NOT NULL);
