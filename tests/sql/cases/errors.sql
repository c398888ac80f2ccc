-- Spark refuses these, and so do we.
cast(odd AS int) ; floor(x) ; cast(`when` AS date) ; i + 2147483647 ; odd + 1 ; to_date(s, 'yyyy') ; make_date(2023, 2, 29) ; map(1, 1, 1, 2) ; parse_json(j) ; regexp_extract(s, 'a') ; s RLIKE '(' ; b + 1 ; cast(arr AS int) ; year(i) ; mp = mp ; i AND b
