//! Sorting a column while remembering its rows.
//!
//! Each value is rounded to a short key, which two counting passes sort in linear time. Only the
//! few values that share a key are then compared, so the worst case is still O(n log n).

/// A key tells apart distances from the centre down to 2⁻³² of the largest, in 2⁵ octaves.
const OCTAVE_BITS: u32 = 5;
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// A column's values in increasing order. Its buffers are reused from one column to the next.
#[derive(Default)]
pub(crate) struct Sorted {
    pub(crate) values: Vec<f64>,
    pub(crate) entries: Vec<Entry>,
    spare: Vec<Entry>,
    starts: Vec<u32>,
}

/// Where a sorted value came from.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
pub(crate) struct Entry {
    key: u32,
    row: u32,
}

impl Entry {
    #[inline(always)]
    pub(crate) fn row(self) -> usize {
        self.row as usize
    }
}

impl Sorted {
    /// Sorts from 1 to `u32::MAX` finite values.
    #[inline(always)]
    pub(crate) fn sort(&mut self, column: &[f64]) {
        // Wider digits leave fewer shared keys, until their counters outgrow the fastest cache.
        let digit_bits = (column.len().ilog2() / 2 + 5).min(11);
        let key = short_key(column, 2 * digit_bits);
        self.entries.resize(column.len(), Entry::default());
        for (row, (entry, &value)) in self.entries.iter_mut().zip(column).enumerate() {
            *entry = Entry { key: key(value), row: row as u32 };
        }
        if has_few_values(column) {
            self.entries.sort_unstable_by_key(|entry| entry.key);
        } else {
            self.sort_by_digit(0, digit_bits);
            self.sort_by_digit(digit_bits, digit_bits);
        }
        for run in self.entries.chunk_by_mut(|a, b| a.key == b.key).filter(|run| run.len() > 1) {
            run.sort_unstable_by(|a, b| column[a.row()].total_cmp(&column[b.row()]));
        }
        self.values.clear();
        self.values.extend(self.entries.iter().map(|entry| column[entry.row()]));
    }

    /// The entries that share each distinct value, from the least value up.
    pub(crate) fn ties(&self) -> impl Iterator<Item = &[Entry]> {
        let mut rest = self.entries.as_slice();
        self.values.chunk_by(|a, b| a == b).filter_map(move |run| rest.split_off(..run.len()))
    }

    /// One stable counting pass.
    #[inline(always)]
    fn sort_by_digit(&mut self, shift: u32, bits: u32) {
        let digit = |entry: Entry| (entry.key >> shift) as usize & ((1 << bits) - 1);
        self.starts.clear();
        self.starts.resize(1 << bits, 0);
        self.spare.resize(self.entries.len(), Entry::default());
        let (starts, sorted) = (self.starts.as_mut_slice(), self.spare.as_mut_slice());

        self.entries.iter().for_each(|&entry| starts[digit(entry)] += 1);
        let mut before = 0;
        starts.iter_mut().for_each(|start| before += std::mem::replace(start, before));
        for &entry in &self.entries {
            let start = &mut starts[digit(entry)];
            sorted[*start as usize] = entry;
            *start += 1;
        }
        std::mem::swap(&mut self.entries, &mut self.spare);
    }
}

/// Guesses whether ties are the rule, as in genotypes. Quicksort then needs only a few partitions,
/// while a counting pass would keep waiting on the same few counters.
fn has_few_values(column: &[f64]) -> bool {
    let glance = &column[..column.len().min(12)];
    (0..glance.len()).filter(|&i| !glance[..i].contains(&glance[i])).count() <= 4
}

/// A non-decreasing map from the column's values to integers of this many bits.
///
/// The key is a tiny floating-point form of the distance from a central value, so offsets, units
/// and heavy tails do not crowd the values into a few keys.
#[inline(always)]
fn short_key(column: &[f64], bits: u32) -> impl Fn(f64) -> u32 {
    let (first, middle, last) = (column[0], column[column.len() / 2], column[column.len() - 1]);
    let centre = middle.clamp(first.min(last), first.max(last));
    // The bits of a positive float increase with it.
    let distance = move |value: f64| (value - centre).abs().to_bits().cast_signed();
    let farthest = column.iter().fold(0, |farthest, &value| distance(value).max(farthest));
    let nearest = (farthest + 1 - (1 << (OCTAVE_BITS + FRACTION_BITS))).max(0);
    let dropped_bits = OCTAVE_BITS + FRACTION_BITS - (bits - 1);
    move |value| {
        let steps = ((distance(value) - nearest).max(0) >> dropped_bits) as u32;
        let half = 1 << (bits - 1);
        if value < centre { half - 1 - steps } else { half + steps }
    }
}
