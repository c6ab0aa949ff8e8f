//! Finds each peer, or installs it into `.peers/`.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Package {
    Glmnet,
    Grpreg,
    Lars,
    Lme4,
    Mice,
    Survival,
    Adelie,
    Sklearn,
    Skglm,
    Dcor,
    /// Undilute's own Python package.
    Binding,
    /// Undilute's own R package.
    RBinding,
}

/// A package that is ready to run.
pub struct Installed {
    pub version: String,
    pub interpreter: PathBuf,
    /// Its worker, in [`scripts`].
    pub script: &'static str,
}

impl Package {
    pub fn name(self) -> &'static str {
        match self {
            Self::Glmnet => "glmnet",
            Self::Grpreg => "grpreg",
            Self::Survival => "survival",
            Self::Lars => "lars",
            Self::Lme4 => "lme4",
            Self::Mice => "mice",
            Self::Adelie => "adelie",
            Self::Sklearn => "scikit-learn",
            Self::Skglm => "skglm",
            Self::Dcor => "dcor",
            Self::Binding | Self::RBinding => "undilute",
        }
    }

    pub fn install(self) -> Result<Installed> {
        match self {
            Self::Glmnet | Self::Grpreg | Self::Lars | Self::Lme4 | Self::Mice | Self::Survival => {
                r_package(self.name())
            }
            Self::Binding => binding(),
            Self::RBinding => r_binding(),
            _ => python_package(self.name()),
        }
    }
}

/// The ignored folder that holds the peers and their input.
pub fn home() -> PathBuf {
    crate::in_workspace(".peers")
}

pub fn scripts() -> PathBuf {
    crate::in_workspace("benches/peers")
}

/// Where Undilute's Python package goes: outside the environment, as it is rebuilt on every run.
pub fn binding_folder() -> PathBuf {
    home().join("binding")
}

/// Where Undilute's R package goes, for the same reason.
pub fn r_library() -> PathBuf {
    home().join("r-library")
}

fn find_in_r(interpreter: PathBuf, name: &str) -> Result<Installed> {
    let query =
        format!("cat(packageDescription(getNamespaceName(loadNamespace('{name}')))$Version)");
    let version =
        output(Command::new(&interpreter).args(["-e", &query]).env("R_LIBS", r_library()))?;
    Ok(Installed { version, interpreter, script: "worker.R" })
}

fn r_binding() -> Result<Installed> {
    // The one package that it imports.
    let rscript = r_package("generics")?.interpreter;
    eprintln!("building the R package");
    std::fs::create_dir_all(r_library())?;
    let mut install = Command::new(rscript.with_file_name("R"));
    if rscript.is_absolute() {
        // conda's R expects its compilers, which lie beside it, to be on the path.
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders =
            rscript.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&inherited));
        install.env("PATH", env::join_paths(folders)?);
    }
    install.args(["CMD", "INSTALL", "-l"]).arg(r_library());
    output(install.arg(crate::in_workspace("crates/r")))?;
    find_in_r(rscript, Package::RBinding.name())
}

fn r_package(name: &str) -> Result<Installed> {
    let find = |interpreter| find_in_r(interpreter, name);
    // conda-forge has grpreg only for an old R, which would hold the other peers back.
    let prefix = home().join(if name == "grpreg" { "r-grpreg" } else { "r" });
    let private = || find(prefix.join("bin/Rscript"));
    find("Rscript".into()).or_else(|_| private()).or_else(|_| {
        eprintln!("installing {name}");
        let action = if prefix.exists() { "install" } else { "create" };
        let arguments = [action, "--yes", "--channel", "conda-forge", &format!("r-{name}")];
        output(Command::new("micromamba").args(arguments).arg("--prefix").arg(&prefix))?;
        private()
    })
}

fn python_package(name: &str) -> Result<Installed> {
    let environment = home().join("py");
    let python = environment.join("bin/python");
    if !python.exists() {
        output(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
    }
    find_in_python(&python, name).or_else(|_| {
        eprintln!("installing {name}");
        let requirements = scripts().join("requirements.txt");
        output(pip_install(&python).arg(name).arg("--constraint").arg(requirements))?;
        find_in_python(&python, name)
    })
}

fn binding() -> Result<Installed> {
    // scikit-learn brings everything that the package imports.
    let python = python_package(Package::Sklearn.name())?.interpreter;
    eprintln!("building the Python package");
    let mut pip = pip_install(&python);
    pip.args(["--upgrade", "--no-deps", "--target"]).arg(binding_folder());
    output(pip.arg(crate::in_workspace("crates/python")))?;
    find_in_python(&python, Package::Binding.name())
}

fn find_in_python(python: &Path, name: &str) -> Result<Installed> {
    let query = format!("from importlib.metadata import version; print(version('{name}'))");
    let version =
        output(Command::new(python).args(["-c", &query]).env("PYTHONPATH", binding_folder()))?;
    Ok(Installed { version, interpreter: python.to_owned(), script: "worker.py" })
}

fn pip_install(python: &Path) -> Command {
    let mut command = Command::new(python);
    command.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]);
    command
}

/// What a command prints, or else its complaint as the error.
fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot start {program}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    ensure!(output.status.success(), "{program} failed: {}", text(&output.stderr));
    Ok(text(&output.stdout))
}
