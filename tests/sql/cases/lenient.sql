-- Errors in Spark's ANSI mode. These give what Spark gives without it.
n / i ; n % i ; n div i ; d / 0 ; 1 / m ; m % 0 ; pmod(n, i) ; arr[n] ; arr[-1] ; sts[1].b ; element_at(arr, 2) ; elt(n, s, g) ; g = 1 ; s > 5 ; b = 1
