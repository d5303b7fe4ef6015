CREATE TABLE account (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name    text   NOT NULL,
    balance bigint NOT NULL
);

CREATE TABLE invoice (
    id         bigint  GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    account_id bigint  NOT NULL REFERENCES account,
    number     bigint  NOT NULL,
    amount     bigint  NOT NULL,
    refunded   boolean NOT NULL DEFAULT false
);

CREATE TABLE payment (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    invoice_id bigint NOT NULL REFERENCES invoice,
    amount     bigint NOT NULL
);
