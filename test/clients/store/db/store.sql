CREATE TABLE categories (id serial PRIMARY KEY, name text NOT NULL);
CREATE TABLE products (
  id serial PRIMARY KEY, category_id integer NOT NULL REFERENCES categories,
  name text NOT NULL, cents integer NOT NULL, stock integer NOT NULL
);
CREATE TABLE reviews (id serial PRIMARY KEY, product_id integer NOT NULL, stars integer NOT NULL, body text NOT NULL);
CREATE INDEX ON reviews (product_id);

-- It has no index on either column, which makes Product#bought_together slow.
CREATE TABLE order_lines (id serial, order_id integer NOT NULL, product_id integer NOT NULL);

INSERT INTO categories (name) SELECT 'Aisle ' || n FROM generate_series(1, 12) n;
INSERT INTO products (category_id, name, cents, stock)
  SELECT 1 + n % 12, 'Nuts & bolts, size ' || n, n * 7919 % 10000, 100 FROM generate_series(1, 1000) n;
INSERT INTO reviews (product_id, stars, body)
  SELECT 1 + n % 1000, 1 + n % 5, 'Review ' || n || ': they fit, and none has rusted.' FROM generate_series(1, 5000) n;
INSERT INTO order_lines (order_id, product_id) SELECT n / 4, 1 + n % 997 FROM generate_series(1, 600000) n;
ANALYZE;
