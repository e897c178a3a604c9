-- migrate:up
ALTER TABLE orders ON CLUSTER '{cluster}' ADD COLUMN note String;
ALTER TABLE orders_all ON CLUSTER '{cluster}' ADD COLUMN note String;

-- migrate:down
ALTER TABLE orders_all ON CLUSTER '{cluster}' DROP COLUMN note;
ALTER TABLE orders ON CLUSTER '{cluster}' DROP COLUMN note;
