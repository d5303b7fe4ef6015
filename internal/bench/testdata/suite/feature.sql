-- The four tables of one feature, whose number takes the place of {n}.
CREATE TABLE board{n} (
    id bigserial PRIMARY KEY,
    organisation_id bigint NOT NULL REFERENCES organisation,
    title text NOT NULL,
    cards int NOT NULL DEFAULT 0,
    changed timestamptz,
    UNIQUE (organisation_id, title)
);
CREATE TABLE card{n} (
    id bigserial PRIMARY KEY,
    organisation_id bigint NOT NULL REFERENCES organisation,
    board_id bigint NOT NULL REFERENCES board{n} ON DELETE CASCADE,
    done bool NOT NULL DEFAULT false,
    changed timestamptz
);
CREATE TABLE remark{n} (
    id bigserial PRIMARY KEY,
    card_id bigint NOT NULL REFERENCES card{n} ON DELETE CASCADE,
    body text NOT NULL
);
CREATE TABLE label{n} (
    card_id bigint REFERENCES card{n} ON DELETE CASCADE,
    name text,
    PRIMARY KEY (card_id, name)
);
CREATE TRIGGER touch BEFORE UPDATE ON board{n} FOR EACH ROW EXECUTE FUNCTION touch();
CREATE TRIGGER touch BEFORE UPDATE ON card{n} FOR EACH ROW EXECUTE FUNCTION touch();
CREATE TRIGGER remember AFTER INSERT OR UPDATE ON board{n} FOR EACH ROW EXECUTE FUNCTION remember();
CREATE TRIGGER remember AFTER INSERT OR UPDATE ON card{n} FOR EACH ROW EXECUTE FUNCTION remember();
CREATE TRIGGER remember AFTER INSERT OR UPDATE ON remark{n} FOR EACH ROW EXECUTE FUNCTION remember();
