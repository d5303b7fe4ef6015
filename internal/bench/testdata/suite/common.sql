CREATE TABLE organisation (id bigserial PRIMARY KEY, name text NOT NULL);
CREATE TABLE history (id bigserial PRIMARY KEY, relation text NOT NULL, row_id bigint NOT NULL);

CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.changed := clock_timestamp();
    RETURN NEW;
END $$;

CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history (relation, row_id) VALUES (TG_TABLE_NAME, NEW.id);
    RETURN NULL;
END $$;
