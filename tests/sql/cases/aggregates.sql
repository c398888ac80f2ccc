-- Aggregates of the table t, grouped by g. One group has only nulls, and one a single row.
count(*) ; count(i) ; count(DISTINCT b) ; count(DISTINCT b, i) ; count(i, b) ; count(*) FILTER (WHERE i > 0) ; count_if(i > 0) ; approx_count_distinct(b)
sum(i) ; sum(m) ; sum(f) ; sum(x) ; sum(num) ; sum(DISTINCT abs(n)) ; try_sum(l * 1000) ; avg(i) ; avg(m) ; avg(num) ; mean(x) ; try_avg(d) ; avg(CASE WHEN b THEN 1.0 ELSE 0 END) ; avg(ts - dt) ; sum(i) / count(*) ; 100.0 * count_if(b) / count(*)
min(s) ; max(x) ; min(ts) ; max(st) ; max(b) ; min_by(s, i) ; max_by(arr, id) ; max_by(b, n) ; first(g) ; first_value(g, true) ; last(g) IGNORE NULLS ; last_value(g) ; any_value(g)
any(b) ; some(i > 5) ; bool_or(b) ; every(b) ; bool_and(i > 0) ; bit_and(i) ; bit_or(l) ; bit_xor(y) ; mode(abs(sign(i)))
std(i) ; stddev(d) ; stddev_samp(m) ; stddev_pop(i) ; variance(i) ; var_samp(x) ; var_pop(d) ; var_pop(x) ; skewness(i) ; kurtosis(i) ; round(skewness(i + 1e9), 5)
covar_pop(i, n) ; covar_samp(i, n) ; corr(i, n) ; regr_slope(i, n) ; regr_intercept(i, n) ; regr_r2(i, n) ; regr_count(i, n) ; regr_avgx(i, n) ; regr_avgy(i, n) ; regr_sxx(i, n) ; regr_sxy(i, n) ; regr_syy(i, n)
median(i) ; median(m) ; PERCENTILE(d, 0.95) ; percentile(i, array(0, 0.25, 1)) ; percentile_approx(i, 0.5) ; percentile_approx(i, array(0.25, 0.34, 0.75)) ; approx_percentile(ts, 0.5, 100) ; percentile_cont(0.25) WITHIN GROUP (ORDER BY i DESC) ; percentile_disc(0.5) WITHIN GROUP (ORDER BY i)
sort_array(collect_list(i)) ; sort_array(collect_set(b)) ; sort_array(array_agg(DISTINCT abs(n))) ; listagg(num) WITHIN GROUP (ORDER BY id) ; string_agg(s, '|') WITHIN GROUP (ORDER BY id DESC)
try_divide(sum(i), sum(n)) ; try_add(max(i), 1) ; round(avg(d), 2) ; transform(array(1, 2), v -> v + max(i)) ; concat(g, max(ts))
-- Not fixed, so only their bounds can be compared.
rand() >= 0 ; random() < 1 ; length(uuid()) ; now() = current_timestamp() ; getdate() > '2025-01-01' => true ; current_date() = date(now()) ; curdate() = current_date ; localtimestamp() = current_timestamp ; unix_timestamp() > 1700000000
