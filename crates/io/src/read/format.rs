//! What a file's first bytes say that it is.

pub enum Format {
    Text,
    Workbook,
    Array,
    Stata,
    Sas,
    Parquet,
    /// One that is recognised only to be named in its refusal.
    Unread {
        format: &'static str,
        advice: &'static str,
    },
}

const SAVE: &str = "save the table as CSV or Parquet";
const FROM_SPSS: &str = "save it as Stata (.dta), which keeps its value labels, or as CSV";
const FROM_SAS: &str = "save it as SAS transport (.xpt), or as CSV";
const FROM_R: &str = "use the R package, or save the table with write.csv";
const FROM_SHEET: &str = "save it as .xlsx or CSV, without a password";
const UNPACK: &str = "unpack it first, as only gzip is unpacked";

/// An offset, the bytes there, the format, and what to do. No table of text starts with any of them.
#[rustfmt::skip]
const UNREAD: &[(usize, &[u8], &str, &str)] = &[
    (0, b"$FL2@(#)", "an SPSS data file (.sav)", FROM_SPSS),
    (0, b"$FL3@(#)", "a compressed SPSS data file (.zsav)", FROM_SPSS),
    (40, b"ASCII SPSS PORT FILE", "an SPSS portable file (.por)", FROM_SPSS),
    (12, b"\xc2\xea\x81\x60", "a SAS data set (.sas7bdat)", FROM_SAS),
    (12, b"\xc2\xea\x81\x63", "a SAS catalogue (.sas7bcat)", "it holds formats, and no data"),
    (0, b"**COMPRESSED**", "a SAS CPORT file", FROM_SAS),
    (0, b"X\n\0\0\0", "an R object (.rds)", FROM_R),
    (0, b"RDX2\nX\n", "an R workspace (.RData)", FROM_R),
    (0, b"RDX3\nX\n", "an R workspace (.RData)", FROM_R),
    (0, b"ARROW1\0", "a Feather or Arrow file", SAVE),
    (0, b"FEA1\0", "a Feather file", SAVE),
    (0, b"\xff\xff\xff\xff", "an Arrow stream", SAVE),
    (0, b"Obj\x01", "an Avro file", SAVE),
    (0, b"\x89HDF", "an HDF5 file", SAVE),
    (0, b"MATLAB 5.0 MAT", "a MATLAB file (.mat)", SAVE),
    (0, b"MATLAB 7.3 MAT", "a MATLAB file (.mat)", SAVE),
    (0, b"SQLite format 3\0", "an SQLite database", SAVE),
    (0, b"\x80\x04\x95", "a Python pickle", SAVE),
    (0, b"\x80\x05\x95", "a Python pickle", SAVE),
    (0, b"\x6c\x1b\x01", "a PLINK file (.bed)", "write it as text, with plink --recode A"),
    (0, b"%PDF-", "a PDF document", SAVE),
    (0, b"\xd0\xcf\x11\xe0", "an old (.xls) or encrypted Office file", FROM_SHEET),
    (30, b"mimetypeapplication/vnd.oasis", "an OpenDocument file (.ods)", FROM_SHEET),
    (4, b"1AY&SY", "compressed with bzip2", UNPACK),
    (0, b"\xfd7zXZ\0", "compressed with xz", UNPACK),
    (0, b"\x28\xb5\x2f\xfd", "compressed with Zstandard", UNPACK),
    (0, b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (257, b"ustar\0", "a tar archive", UNPACK),
    (257, b"ustar  \0", "a tar archive", UNPACK),
];

impl Format {
    pub fn of(head: &[u8]) -> Self {
        let has = |offset: usize, magic: &[u8]| {
            head.get(offset..).is_some_and(|at| at.starts_with(magic))
        };
        match head {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => Self::Array,
            // PAR1 is also a gene. In Parquet, the first field of a Thrift record follows.
            [b'P', b'A', b'R', b'1', 0x15, ..] => Self::Parquet,
            // Before Stata 13: the release, the byte order and the type of file.
            [102..=115, 1 | 2, 1, ..] => Self::Stata,
            _ if has(0, b"<stata_dta>") => Self::Stata,
            _ if has(0, b"HEADER RECORD*******LIB") => Self::Sas,
            _ if let Some(&(.., format, advice)) =
                UNREAD.iter().find(|known| has(known.0, known.1)) =>
            {
                Self::Unread { format, advice }
            }
            [b'P', b'K', 3, 4, ..] => Self::of_archive(head),
            _ => Self::Text,
        }
    }

    /// Judges a zip archive by the name of its first member.
    fn of_archive(head: &[u8]) -> Self {
        let length = head.get(26).map_or(0, |&length| usize::from(length));
        let name = head.get(30..30 + length).unwrap_or_default().to_ascii_lowercase();
        match name.rsplit(|&byte| byte == b'.').next().unwrap_or_default() {
            b"npy" => Self::Unread {
                format: "a NumPy archive (.npz)",
                advice: "save one array with numpy.save",
            },
            b"csv" | b"tsv" | b"txt" | b"dta" | b"xpt" | b"parquet" | b"sav" | b"sas7bdat"
            | b"xlsx" => Self::Unread { format: "a zip archive", advice: UNPACK },
            _ => Self::Workbook,
        }
    }
}
