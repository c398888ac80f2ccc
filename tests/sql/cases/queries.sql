-- Whole queries over t and u. Names, types, values and the order of rows must all agree.
SELECT * FROM t ORDER BY st DESC, arr, id
SELECT * EXCEPT (g), u.*, 1, 'a', v + 1, -v, v > 1 AND g IS NOT NULL, cast(v AS string), cast(v * 2 AS double), upper(u.g), array(v)[0] FROM u
SELECT st.*, st.a, t.st.b, abs(t.st.a), id + 1 AS `next id`, `next id` * 2 AS twice FROM t WHERE id < 4 ORDER BY id DESC LIMIT 2 OFFSET 1
SELECT g, count(*), count(DISTINCT b), max(st.a), avg(i) AS i FROM t GROUP BY g HAVING count(*) > 1 ORDER BY i DESC, sum(n)
SELECT upper(g) AS k, i > 2 AS big, sum(n) AS total, 'x' AS tag FROM t GROUP BY ALL HAVING total > 0 ORDER BY ALL
SELECT id % 2 + 1 AS odd, st.a + 0 AS a, sum(sum(i)) OVER () AS total FROM t GROUP BY id % 2, st ORDER BY 1, 2, st
SELECT year(ts) AS yr, count(*) AS n FROM t GROUP BY yr ORDER BY year(ts) DESC NULLS FIRST
SELECT g, b, count(*) AS n, grouping(g) AS gg, grouping_id(g, b) AS level FROM t GROUP BY ROLLUP (g, b) ORDER BY level, g, b
SELECT g, b, sum(i) AS total FROM t GROUP BY GROUPING SETS ((g), (b), ()) ORDER BY 1, 2, 3
SELECT count(*), sum(i), collect_list(i) FROM t WHERE id < 0
SELECT DISTINCT g FROM t ORDER BY g DESC
SELECT id, u.v FROM t LEFT JOIN u ON t.g = u.g AND v < 3 WHERE id IN (SELECT v FROM u) AND NOT EXISTS (SELECT 1 FROM u WHERE v = t.n) ORDER BY id
SELECT * FROM (SELECT g, id FROM t WHERE id < 3) FULL JOIN u USING (g) ORDER BY v, id
SELECT a.v, b.v AS w FROM u a NATURAL JOIN (SELECT g FROM u) c, u b LEFT ANTI JOIN t ON t.g = b.g WHERE a.v = 1 ORDER BY w
SELECT v, (SELECT max(i) FROM t WHERE t.g = u.g) AS top, v NOT IN (SELECT n FROM t) AS absent FROM u LEFT SEMI JOIN t USING (g) ORDER BY v
SELECT v, w FROM u, LATERAL (SELECT u.v * 2 AS w) ORDER BY v
WITH a(k) AS (SELECT v FROM u), u AS (SELECT k + 1 AS k FROM a) SELECT x.k, y.k AS l FROM u x JOIN a y ON x.k = y.k ORDER BY 1
SELECT i FROM t UNION SELECT 2.5 UNION ALL SELECT v FROM u INTERSECT SELECT 3 ORDER BY i LIMIT 7
(SELECT i FROM t ORDER BY id LIMIT 5) EXCEPT ALL (SELECT v FROM u) ORDER BY 1
SELECT id, g FROM t QUALIFY row_number() OVER (PARTITION BY g ORDER BY id DESC) = 1 ORDER BY id => SELECT max(id) AS id, g FROM t GROUP BY g ORDER BY id
SELECT id, e.*, k, w FROM t LATERAL VIEW posexplode(arr) e LATERAL VIEW OUTER explode(mp) f AS k, w ORDER BY id, pos, k
SELECT id, explode_outer(words) FROM t ORDER BY 1, 2
SELECT id, p, a, b2 FROM (SELECT id, sts, posexplode_outer(arr) AS (p, q) FROM t) LATERAL VIEW inline_outer(sts) AS a, b2 ORDER BY 1, 2, 3
SELECT id, z.*, c0, c1 FROM t, LATERAL inline(sts) z LATERAL VIEW json_tuple(j, 'c', 'n') k ORDER BY id, a
SELECT stack(2, 'a', 1, 'b')
SELECT * FROM VALUES (1, 'a'), (2.5, NULL) AS v(n, s), range(2), explode(array(7)) ORDER BY n, id
VALUES (1, 2), (3, 4)
SELECT * FROM (SELECT b, g, i FROM t) PIVOT (sum(i) AS total, count(i) AS n FOR g IN ('a', 'c' AS see)) ORDER BY b
SELECT * FROM (SELECT id, i, n FROM t WHERE id < 3) UNPIVOT (amount FOR kind IN (i, n AS other)) ORDER BY id, kind
