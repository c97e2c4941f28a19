CREATE TABLE region_revenue (
  region  text PRIMARY KEY,
  orders  bigint NOT NULL,
  revenue numeric(38, 2)
);
