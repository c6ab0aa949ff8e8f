//! How columns of a design belong together.

/// Columns that enter or leave a model together, such as the indicators of a factor.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ColumnGroup {
    /// Its own columns, in increasing order. No other group has them.
    pub columns: Vec<usize>,
    /// The columns that are in whenever it is: all those of an interaction's lower-order terms.
    pub brings: Vec<usize>,
}

/// A column that is another one times an exact value in each row, such as exposure by sex.
///
/// Whatever is unknown of the other column, through error or blanks, is unknown of this one in
/// the same proportion.
#[derive(Debug, Clone, PartialEq)]
pub struct Product {
    /// The column.
    pub column: usize,
    /// The column that it multiplies, which is no product itself.
    pub of: usize,
    /// Each row's multiplier.
    pub times: Vec<f64>,
}
