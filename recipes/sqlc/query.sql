-- name: AddToBalance :exec
UPDATE accounts SET balance = balance + @amount WHERE id = @id;

-- name: SetInvoiceState :exec
UPDATE invoices SET state = @state WHERE id = @id;
