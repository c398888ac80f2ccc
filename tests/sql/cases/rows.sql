-- Row-level expressions over the table t of sample.py, in ANSI mode and UTC.

-- Literals
1 ; 3000000000 ; 1.50 ; 0.05 ; 1e3+2 ; 1L ; 1Y ; 1S ; 1.5D ; 1.5F ; 1.5BD ; -2147483648 ; true ; NULL ; "double quoted" ; 'it\'s' 'joined' ; 'a\tb\u00e9' ; r'\d' ; x'41'
DATE '2024-01-02' ; TIMESTAMP '2024-01-02 03:04:05' ; TIMESTAMP_NTZ '2024-01-02 03:04:05' ; INTERVAL 90 MINUTES ; INTERVAL '1 02:03:04.5' DAY TO SECOND ; INTERVAL '-2 days 3 hours'
-- Arithmetic
i + n ; i - l ; y + 1Y ; y * i ; i / n ; i % n ; i div n ; -i ; -m ; d * 2 ; d % 2 ; x + 1 ; x % 2 ; f * f ; f + i ; f + 0.1 ; f / 3F ; i * 0.1 ; l * 1.5
m + 1 ; m - 0.001 ; m * m ; m / 3 ; m / n ; 1 / 3.0 ; l * 100.0 / 7L ; m % 0.3 ; m div 0.3 ; m * d ; m + NULL ; i + NULL ; num + 1 ; num * 1.5 ; num / 2 ; -num
mod(i, n) ; pmod(i, n) ; pmod(d, 2) ; pmod(m, 2) ; try_divide(n, i) ; try_divide(1, m) ; try_mod(n, i) ; try_add(i, 2147483645) ; try_subtract(i, 2147483645) ; try_multiply(l, l)
i & 6 ; i | l ; i ^ n ; ~i ; shiftleft(i, 30) ; shiftleft(l, n) ; shiftright(i, 1) ; bit_count(i)
-- Comparisons and logic
i < 3 ; i == n ; i != n ; i <> 0 ; i <=> NULL ; i IS DISTINCT FROM 3 ; i IS NOT DISTINCT FROM n ; x > 1e300 ; x = x ; x = 0 ; f > 0.1 ; f = 0.1 ; f = 0.1F ; m >= 1.25 ; l = 9007199254740992
num > 5 ; num = 7 ; num = l ; num <=> 7 ; num IN (1, 7) ; i = '3' ; s < 'b' ; b = true ; b = 'true' ; ts >= "2024-01-31" ; dt > '2021-11-07' ; dt = ts ; ntz < ts ; st = struct(1, 'x') ; arr = array(2, 3)
i IN (3, 7) ; i NOT IN (3, NULL) ; i IN (3.0, 2.5) ; g IN ('a', 'b') ; i BETWEEN 0 AND 7 ; i NOT BETWEEN n AND 5 ; i IS NULL ; st IS NOT NULL ; b IS TRUE ; b IS NOT FALSE ; NOT b ; !b ; b AND i > 0 OR n < 0
CASE WHEN i < 0 THEN 'low' WHEN i < 5 THEN 'mid' END ; CASE i WHEN 3 THEN 1.5 WHEN 0 THEN l ELSE 0 END ; if(b, i, d) ; iff(b, 1, 0) => if(b, 1, 0)
coalesce(i, n, 0.5) ; coalesce(arr, array()) ; coalesce(dt, ts) ; ifnull(s, 'none') ; nvl(i, l) ; nvl2(i, 'y', 'n') ; nullif(i, 3) ; nullif(d, 0) ; nullifzero(m) ; zeroifnull(d) ; equal_null(i, n)
greatest(i, n, 1) ; least(d, x) ; greatest(x, 1) ; least(s, g) ; isnull(i) ; isnotnull(s) ; isnan(x) ; isnan(NULL) ; nanvl(x, d) ; decode(i, 3, 'three', NULL, 'null', 'other') ; typeof(m * 2) ; typeof(sts)
-- Casts
cast(d AS bigint) ; cast(m AS int) ; cast(b AS int) ; cast(i AS boolean) ; cast(x AS boolean) ; cast(d AS decimal(20, 2)) ; cast(f AS decimal(20, 9)) ; cast(m AS decimal(7, 1)) ; cast(m AS double) ; cast(i AS decimal) ; i::string ; cast(i AS varchar(20))
try_cast(x AS int) ; try_cast(l AS int) ; try_cast(x AS decimal(9, 2)) ; try_cast(odd AS int) ; try_cast(odd AS double) ; try_cast(odd AS decimal(9, 1)) ; try_cast(odd AS boolean) ; try_cast(num AS boolean) ; cast(num AS bigint) ; cast('1.5d' AS float)
try_cast(`when` AS timestamp) ; try_cast(`when` AS date) ; try_cast(`when` AS timestamp_ntz) ; try_cast(s AS timestamp) ; cast(ts AS long) ; cast(ts AS double) ; cast(ts AS date) ; cast(dt AS timestamp) ; cast(i AS timestamp) ; cast(m AS timestamp) ; cast(ts - ntz AS bigint)
string(i) ; string(b) ; string(d) ; string(x) ; string(f) ; string(m) ; string(s) ; string(ts) ; string(ntz) ; string(dt) ; string(bin) ; string(arr) ; string(mp) ; string(st) ; string(sts) ; string(-0.05) ; string(d * 1e-9) ; string(1e7) ; string(9999999.5D)
string(dt - DATE '2024-01-01') ; string(ts - TIMESTAMP '2024-01-01') ; string(INTERVAL '1-2' YEAR TO MONTH) ; cast(arr AS array<string>) ; cast(st AS struct<p: double, q: string>) ; cast(mp AS map<string, string>)
int(num) ; bigint(d) ; smallint(i) ; tinyint(i) ; double(num) ; float(m) ; boolean(i) ; binary(s) ; date(ts) ; timestamp(dt)
-- Mathematics
abs(i) ; abs(m) ; abs(x) ; sign(x) ; signum(i) ; positive(i) ; negative(d) ; sqrt(d) ; cbrt(x) ; exp(d) ; expm1(d) ; expm1(x) ; ln(i) ; ln(x) ; log(i) ; log(2, d) ; log10(d) ; log2(i) ; log1p(d) ; log1p(x) ; pow(d, n) ; power(i, 0.5) ; hypot(i, d)
sin(x) ; cos(d) ; tan(d) ; cot(n) ; asin(d) ; acos(d) ; atan(x) ; atan2(i, n) ; sinh(d) ; cosh(d) ; tanh(x) ; degrees(d) ; radians(i) ; pi() ; e() ; factorial(i) ; rint(d) ; rint(x)
ceil(d) ; ceiling(m) ; floor(d) ; floor(double('nan')) ; floor(i) ; floor(m) ; round(d) ; round(d, 2) ; round(x, 2) ; round(f, 1) ; round(m, 1) ; round(m) ; round(m, 4) ; round(m, -1) ; round(l, -1) ; round(i, 1) ; round(d, -1) ; bround(d) ; bround(m, 1) ; bround(l, -1)
width_bucket(i, 0, 10, 5) ; width_bucket(d, 10, -10, n) ; width_bucket(x, 0, 1, 4)
-- Text
lower(s) ; lcase(s) ; upper(s) ; ucase(g) ; initcap(s) ; length(s) ; len(bin) ; char_length(i) ; character_length(s) ; octet_length(s) ; bit_length(bin) ; ascii(s) ; chr(i + 65) ; char(i) ; reverse(s)
contains(s, 'l') ; startswith(s, '') ; endswith(s, 'c') ; instr(s, ',') ; instr(s, '') ; locate('a', s) ; locate('a', s, n) ; locate('', s, 2) ; position('l' IN s) ; position('l', s, 4) ; find_in_set(g, s)
left(s, n) ; right(s, n) ; substring(s, 2, 3) ; substring(s, i, n) ; substr(s, n) ; substr(s, -20, 18) ; substring(s FROM 0 FOR 2) ; lpad(s, 8, 'xy') ; rpad(s, n) ; lpad(i, 3, '0') ; rpad(s, 8, '') ; repeat(s, n) ; space(n)
trim(s) ; ltrim(s) ; rtrim(s) ; trim('a', s) ; trim(LEADING 'ah' FROM s) ; trim(TRAILING 'c,' FROM s) ; ltrim('a', s) ; btrim(s, 'ac') ; replace(s, 'l', 'L') ; replace(s, 'a') ; replace(s, '', 'x') ; translate(s, 'alo', '12') ; overlay(s PLACING '_' FROM 2) ; overlay(s, 'xy', 3, 0)
concat(s, i, d) ; s || '-' || dt ; concat(ts, " - ", b) ; concat(bin, bin) ; concat(arr, array(1.5)) ; concat_ws('-', s, i) ; concat_ws(g, words, s) ; concat_ws(',', words) ; elt(2, s, g) ; split_part(s, ',', n) ; substring_index(s, ',', n)
md5(s) ; sha1(bin) ; sha(s) ; sha2(s, 256) ; base64(bin) ; unbase64(base64(bin)) ; hex(l) ; hex(s) ; unhex(odd) ; unhex(num) ; url_encode(s) ; url_decode(url_encode(s))
format_number(d, 2) ; format_number(l, 1) ; format_number(m, 1) ; format_number(d, 0) ; format_string('%s: %5d|%-4d|%,d%%', s, i, n, l) ; printf('%.2f %08.1f', d, d)
s LIKE 'h%' ; s LIKE '%\\%\\_%' ; s LIKE '%!%%' ESCAPE '!' ; s NOT LIKE '_,%' ; s ILIKE '%WORLD' ; s LIKE ANY ('h%', 'a%') ; s NOT LIKE ALL ('h%', 'a%') ; like(s, 'a__%') ; ilike(s, g)
-- Regular expressions
s RLIKE '^a+$' ; s REGEXP '\\d{2}' ; s NOT RLIKE '(?i)WORLD' ; rlike(s, g) ; regexp(s, '\\s') ; regexp_like(s, '\\p{Alpha}[\\s,.]') ; regexp_extract(s, '(\\w+) (\\w+)', 2) ; regexp_extract(s, '(?<first>a)(x)?', 2) ; regexp_extract(s, '.$', 0) => regexp_extract(s, '.\\z', 0)
regexp_extract_all(s, '(a)|l') ; regexp_extract_all(s, '[a-c]', 0) ; regexp_substr(s, 'l+') ; regexp_count(s, 'a') ; regexp_replace(s, '(a)', '<$1>') ; regexp_replace(s, '\\s+', '\\$\\\\') ; regexp_replace(s, '^.', '')
split(s, ',') ; split(s, '[ ,]')[0] ; split(s, '') ; split(s, ',', 2) ; split(s, ',', 1) ; split(s, 'a') ; str_to_map('a:1,b,c:2:3') ; str_to_map(s, ',+', 'l')
-- Dates and times
year(ts) ; quarter(dt) ; month(ntz) ; day(dt) ; dayofmonth(ts) ; dayofyear(dt) ; weekofyear(dt) ; dayofweek(dt) ; weekday(ts) ; hour(ts) ; minute(ts) ; second(ts) ; hour(dt) ; year('2024-03-04') ; dayname(dt) ; monthname(ts)
extract(YEAR FROM dt) ; extract(DOW FROM ts) ; extract(SECOND FROM ts) ; date_part('week', dt) ; datepart('YEAROFWEEK', dt) ; date_part('dow_iso', dt)
last_day(ts) ; next_day(dt, 'Sun') ; date_add(dt, n) ; dateadd(ts, 1) ; date_sub(dt, 2) ; add_months(dt, n) ; datediff(dt, ts) ; date_diff('2024-01-01', dt) ; months_between(ts, dt) ; months_between(dt, '2023-04-30', false)
DATEADD(day, -7, ts) ; timestampadd(MONTH, n, ts) ; timestampadd(HOUR, i, ntz) ; date_add(WEEK, 1, dt) ; timestampdiff(MINUTE, ts, '2024-03-01 00:00:01') ; TIMESTAMPDIFF(DAY, dt, ts) ; timestampdiff(MONTH, ts, '2024-02-29 13:00:00') ; timestampdiff(MONTH, '2024-03-31', dt) ; datediff(YEAR, dt, ts)
dt + 1 ; dt - n ; dt - INTERVAL 2 DAYS ; dt + INTERVAL 1 HOUR ; dt + INTERVAL 1 MONTH ; ts - INTERVAL '1' YEAR ; ts + INTERVAL 1 DAY 2 HOURS ; INTERVAL 1 WEEK + ntz ; ts - n * INTERVAL 1 DAY ; ts - dt ; dt - DATE '2024-01-01' ; ts - dt > INTERVAL 1 HOUR ; (ts - dt) / 2 ; abs(ts - dt)
date_trunc('HOUR', ts) ; date_trunc('week', ts) ; date_trunc('MM', dt) ; date_trunc('quarter', ntz) ; date_trunc('second', ts) ; trunc(dt, 'year') ; trunc(ts, 'week')
make_date(2024, 2, abs(n)) ; make_timestamp(2024, 1, 2, 3, abs(i), 5.5) ; unix_date(dt) ; date_from_unix_date(i) ; unix_seconds(ts) ; unix_millis(ts) ; unix_micros(ts) ; timestamp_seconds(m) ; timestamp_millis(i) ; timestamp_micros(l)
unix_timestamp(ts) ; unix_timestamp(dt) ; unix_timestamp('2024-01-02 03:04:05') ; to_unix_timestamp('02/01/24', 'dd/MM/yy') ; from_unixtime(i) ; from_unixtime(n * 86400, 'yyyyMMdd')
to_date(ts) ; to_date('20240229', 'yyyyMMdd') ; try_to_date(`when`, 'yyyy-MM-dd') ; to_timestamp(i) ; to_timestamp('2024-01-02T03:04:05+02:00') ; try_to_timestamp(`when`) ; try_to_timestamp(`when`, "yyyy-MM-dd'T'HH:mm:ssXXX") ; to_timestamp('3 Feb 2024 12:04:05.12 AM', 'd MMM yyyy hh:mm:ss.SSS a') ; to_timestamp_ltz(dt) ; to_timestamp_ntz('2024-01-02 03', 'yyyy-MM-dd HH')
date_format(ts, "yyyy-MM-dd'T'HH:mm:ss.SSSXXX") ; date_format(dt, 'EEEE, d MMMM yy; E D QQQ') ; date_format(ntz, "h 'o''clock' a %")
from_utc_timestamp(ts, 'America/New_York') ; from_utc_timestamp(ts, 'PST') ; to_utc_timestamp(ts, 'GMT+5:30') ; to_utc_timestamp(ts, if(b, 'Asia/Tokyo', '-03:00')) ; from_utc_timestamp(ts, if(b, 'Asia/Tokyo', '+01')) ; convert_timezone('Europe/Paris', 'Asia/Tokyo', ntz)
-- Arrays, maps and structs
array(i, d) ; size(array()) ; array(1, 2)[1] ; get(arr, n) ; element_at(array(i, n), -1) ; try_element_at(arr, n) ; size(arr) ; size(mp) ; cardinality(words) ; array_size(arr) ; array_contains(arr, 2) ; array_contains(array(NULL, 5), i) ; array_position(arr, n)
array_distinct(arr) ; array_compact(arr) ; array_remove(arr, n) ; array_append(arr, i) ; array_prepend(words, g) ; array_union(arr, array(1, NULL)) ; array_intersect(arr, array(2, 1, NULL)) ; array_except(arr, array(2)) ; arrays_overlap(arr, array(n))
array_min(arr) ; array_max(words) ; sort_array(arr) ; sort_array(arr, false) ; array_sort(words) ; sort_array(array(st, named_struct('a', 1, 'b', NULL))) ; array_min(array(st, named_struct('a', 1, 'b', NULL))) ; st < struct(1, 'y') ; arr > array(0) ; reverse(arr) ; slice(arr, n, 2) ; slice(arr, 1, 0) ; array_join(words, '-') ; array_join(words, g, '?') ; array_repeat(s, n) ; flatten(array(arr, array(i))) ; arrays_zip(arr, words)
sequence(1, n) ; sequence(0, 10, abs(n)) ; sequence(dt, dt + 2) ; sequence(dt, dt + 70, INTERVAL 1 MONTH) ; sequence(ts, ts - INTERVAL 3 HOURS, INTERVAL -90 MINUTES)
mp['a'] ; map('k', i)['k'] ; mp.a ; mp[1] => mp['1'] ; element_at(mp, '1') ; map('k', i, 'l', d) ; map_from_arrays(array(1, 2), array(s, g)) ; map_keys(mp) ; map_values(mp) ; map_entries(mp) ; map_from_entries(array(struct(id, s))) ; map_contains_key(mp, '1') ; map_concat(mp, map('z', 1D))
st.a ; ST.B ; st['b'] ; sts.b ; get(sts, 0).a ; struct(i, s AS text, 1) ; named_struct('p', i, 'q', st).q.b
transform(arr, v -> v + i) ; transform(arr, (v, k) -> k) ; transform(arr, v -> transform(arr, (w, k) -> v * w + k)) ; transform(sts, s -> s.b) ; filter(arr, (v, k) -> v > k) ; exists(arr, v -> v > 2) ; exists(sts, p -> p.a = 1) ; forall(arr, v -> v > 0)
aggregate(arr, 0, (total, v) -> total + v) ; reduce(arr, 0D, (total, v) -> total + coalesce(v, 0), total -> total / 2) ; zip_with(arr, words, (v, w) -> concat(v, w)) ; map_filter(mp, (k, v) -> v > 0.6) ; transform_keys(mp, (k, v) -> upper(k)) ; transform_values(mp, (k, v) -> k || v)
-- JSON
get_json_object(j, '$.c') ; get_json_object(j, '$.o') ; get_json_object(j, '$.o.k[1]') ; get_json_object(j, '$[0]') ; get_json_object(j, "$['a b']") ; get_json_object(j, '$.a[*].v') ; json_array_length(j) ; json_object_keys(j)
j:c => get_json_object(j, '$.c') ; j:o.k[0]::int => int(get_json_object(j, '$.o.k[0]')) ; try_parse_json(j):c::string ; parse_json('{"a":{"b":2}}'):a.b::int
from_json(j, 'c string, n double, o struct<k: array<int>>') ; from_json(j, 'n int').n ; from_json('[1,null]', 'array<bigint>') ; from_json('{"a":1,"b":null}', 'map<string, int>') ; to_json(st) ; to_json(sts) ; to_json(mp) ; to_json(struct(ts, ntz, dt, x, m, b, s, words))
