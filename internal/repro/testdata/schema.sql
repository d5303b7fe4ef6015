DROP SCHEMA public CASCADE;
CREATE SCHEMA public;

CREATE TABLE account (id bigint PRIMARY KEY, email text UNIQUE, n int DEFAULT 0);
CREATE TABLE invoice (id bigint PRIMARY KEY, n int DEFAULT 0);
CREATE TABLE stock (id bigint PRIMARY KEY, n int DEFAULT 0);
CREATE TABLE shelf (aisle text, bay int, n int DEFAULT 0, PRIMARY KEY (aisle, bay));
CREATE TABLE tag (id serial PRIMARY KEY, name text UNIQUE);
CREATE TABLE line (id bigint PRIMARY KEY, parent bigint REFERENCES invoice ON DELETE CASCADE, n int DEFAULT 0);
CREATE TABLE entry (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), account_id bigint REFERENCES account);
CREATE TABLE receipt (id serial PRIMARY KEY, account_id bigint REFERENCES account DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE payment (id serial PRIMARY KEY, account_id bigint REFERENCES account, stock_id bigint REFERENCES stock);
CREATE TABLE parcel (id bigint PRIMARY KEY, account_id bigint, n int DEFAULT 0);
CREATE TABLE closing (day date PRIMARY KEY, account_id bigint REFERENCES account);
CREATE TABLE login (id bigint PRIMARY KEY, token text UNIQUE, password text, n int DEFAULT 0);

INSERT INTO login VALUES (1, 'first-one'), (2, 'second-one');
INSERT INTO account SELECT i, i || '@example.com' FROM generate_series(1, 9) i;
INSERT INTO invoice SELECT generate_series(1, 9);
INSERT INTO stock SELECT generate_series(1, 9);
INSERT INTO shelf VALUES ('a', 1), (E'it''s\n\\q :x', 2);
INSERT INTO line SELECT 10 + i, i FROM generate_series(1, 9) i;
INSERT INTO entry SELECT lpad(i::text, 32, '0')::uuid, i FROM generate_series(1, 9) i;
INSERT INTO parcel SELECT i, i FROM generate_series(1, 9) i;

CREATE FUNCTION charge() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE account SET n = n + 1 WHERE id = NEW.account_id;
    RETURN NEW;
END $$;
CREATE TRIGGER charge AFTER UPDATE ON parcel FOR EACH ROW EXECUTE FUNCTION charge();

CREATE FUNCTION settle(i bigint, a bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM invoice WHERE id = i FOR UPDATE;
    UPDATE account SET n = n + 1 WHERE id = a;
END $$;

CREATE FUNCTION bill(a bigint, i bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM account WHERE id = a FOR UPDATE;
    UPDATE invoice SET n = n + 1 WHERE id = i;
END $$;

CREATE FUNCTION restock(s bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM stock WHERE id = s FOR SHARE;
    UPDATE stock SET n = n + 1 WHERE id = s;
END $$;
