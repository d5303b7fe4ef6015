CREATE TABLE accounts (id bigint PRIMARY KEY, balance bigint NOT NULL);
CREATE TABLE invoices (id bigint PRIMARY KEY, state text NOT NULL);

INSERT INTO accounts VALUES (1, 100), (2, 100);
INSERT INTO invoices VALUES (1, 'open'), (2, 'paid');
