// Which bin a value falls in. Each function gives `bins` for one that is not counted.

#ifdef HAS_FLOAT64

double EvenEdge(const struct Rule* rule, long bins, long i) {
  const double least = as_double(rule->min);
  const double distance = (double)i * as_double(rule->step);
  double edge = as_double(rule->max);
  if (i < bins) edge = rule->halved ? 2 * (least / 2 + distance) : least + distance;
  return rule->rounds_to_float ? (double)(float)edge : edge;
}

long EvenBinOf(const struct Rule* rule, long bins, double x) {
  const double last = EvenEdge(rule, bins, bins);
  if (!(x >= EvenEdge(rule, bins, 0) && x <= last)) return bins;
  if (x == last) return bins - 1;
  const double scale = rule->halved ? 0.5 : 1;
  const double guess = (x * scale - as_double(rule->min) * scale) / as_double(rule->step);
  long low = guess >= bins ? bins - 1 : guess > 0 ? (long)guess : 0;
  if (EvenEdge(rule, bins, low) <= x && x < EvenEdge(rule, bins, low + 1)) return low;
  // Rounding moved an edge past x. Edges may be equal; the last one not above x wins.
  low = 0;
  for (long size = bins; size > 1; size -= size / 2) {
    if (EvenEdge(rule, bins, low + size / 2) <= x) low += size / 2;
  }
  return low;
}

#endif

#ifndef FLOATING

// A span between 64-bit bounds has up to 65 bits.
typedef struct {
  ulong low;
  ulong high;
} Wide;

Wide Times(Wide a, ulong b) {
  const Wide product = {a.low * b, mul_hi(a.low, b) + a.high * b};
  return product;
}

bool IsAtMost(Wide a, Wide b) { return a.high != b.high ? a.high < b.high : a.low <= b.low; }

long WholeBinOf(const struct Rule* rule, long bins, Value x) {
  const Wide span = {rule->whole_span_low, rule->whole_span_high};
  const ulong least = rule->whole_min_low;
  const long sign = x > 0 || x == 0 ? 0 : -1;
  // Below the range this wraps, to more than any span.
  const Wide offset = {(ulong)x - least, sign - rule->whole_min_high - ((ulong)x < least)};
  if (!IsAtMost(offset, span)) return bins;
  if (span.high == 0 && span.low <= UINT_MAX) {
    return min(Quotient(offset.low * bins, span.low), bins - 1);
  }
  const Wide scaled = Times(offset, bins);
  long low = 0;
  for (long size = bins; size > 1; size -= size / 2) {
    if (IsAtMost(Times(span, low + size / 2), scaled)) low += size / 2;
  }
  return low;
}

#endif

Value ListedEdge(__global const char* edges_memory, struct Bins bins, long i) {
  return Load(edges_memory, bins.edges, i * bins.edge_stride);
}

// Whatever the edges hold, the result is at most bins.count.
long ListedBinOf(__global const char* edges_memory, struct Bins bins, Value x) {
  if (x < ListedEdge(edges_memory, bins, 0) || x > ListedEdge(edges_memory, bins, bins.count)) {
    return bins.count;
  }
  long low = 0;
  for (long size = bins.count; size > 1; size -= size / 2) {
    if (ListedEdge(edges_memory, bins, low + size / 2) <= x) low += size / 2;
  }
  return low;
}

long BinOf(const struct Rule* rule, __global const char* edges_memory, struct Bins bins, Value x) {
  if (!IS_FINITE(x)) return bins.count;
  switch ((int)rule->kind) {
#ifdef HAS_FLOAT64
    case kEvenBins: return EvenBinOf(rule, bins.count, x);
#endif
#ifndef FLOATING
    case kWholeBins: return WholeBinOf(rule, bins.count, x);
#endif
    case kListedBins: return ListedBinOf(edges_memory, bins, x);
    default: return bins.count / 2;
  }
}

#ifdef HAS_FLOAT64

// `share` for each unit of the bin's width. A width that overflows is worked out at half scale.
double PerUnitOfWidth(const struct Rule* rule, __global const char* edges_memory, struct Bins bins,
                      long bin, double share) {
  if (rule->kind == kEvenBins) {
    const double low = EvenEdge(rule, bins.count, bin);
    const double high = EvenEdge(rule, bins.count, bin + 1);
    return rule->halved ? share / 2 / (high / 2 - low / 2) : share / (high - low);
  }
  if (rule->kind != kListedBins) return share / as_double(rule->width);
#ifdef FLOATING
  const double low = ListedEdge(edges_memory, bins, bin);
  const double high = ListedEdge(edges_memory, bins, bin + 1);
  return isinf(high - low) ? share / 2 / (high / 2 - low / 2) : share / (high - low);
#else
  return share / (double)((ulong)ListedEdge(edges_memory, bins, bin + 1) -
                          (ulong)ListedEdge(edges_memory, bins, bin));
#endif
}

#endif
