#include <R_ext/Rdynload.h>

void R_init_undilute_extendr(DllInfo *dll);
void register_extendr_panic_hook(void);

/* Naming the Rust library's entry point also keeps the linker from dropping it. */
void R_init_undilute(DllInfo *dll) {
    register_extendr_panic_hook();
    R_init_undilute_extendr(dll);
}
