// cl_pyroclast_cooperative_matrix, which docs/matrices.md describes. built_ins/matrix.rs translates its functions.
#ifdef cl_pyroclast_cooperative_matrix

#define CLK_COOP_MAT_A 0
#define CLK_COOP_MAT_B 1
#define CLK_COOP_MAT_ACCUMULATOR 2
#define CLK_COOP_MAT_ROW_MAJOR 0
#define CLK_COOP_MAT_COLUMN_MAJOR 1

// The type that holds each kind of element, and its number.
#define __PC_ELEMENT_half half, 0
#define __PC_ELEMENT_bfloat16 ushort, 1
#define __PC_ELEMENT_float float, 2
#define __PC_ELEMENT_char char, 3
#define __PC_ELEMENT_uchar uchar, 4
#define __PC_ELEMENT_int int, 5
#define __PC_ELEMENT_uint uint, 6

// C has no types with parameters, so a matrix carries them as the size of what a member would point to.
#define coop_mat(element, rows, columns, use) __PC_MATRIX_OF(element, rows, columns, use)
#define __PC_MATRIX_OF(element, ...) __PC_MATRIX_WITH(__PC_ELEMENT_##element, __VA_ARGS__)
#define __PC_MATRIX_WITH(...) __PC_MATRIX(__VA_ARGS__)
#define __PC_MATRIX(type, number, rows, columns, use)                                 \
    union {                                                                           \
        type elements[(rows) * (columns) > 128 ? (rows) * (columns) / 16 : 8];        \
        __global char (*__code)[number | (use) << 8 | (rows) << 16 | (columns) << 24]; \
    }
#define __PC_CODE(matrix) sizeof *(matrix).__code
#define __PC_BOTH(matrix) (__private void *)&(matrix), __PC_CODE(matrix)

#define __PC_MATRIX_FUNCTION __attribute__((__overloadable__, __convergent__))
#define __PC_MATRIX_TRANSFERS(space)                                                                 \
    void __PC_MATRIX_FUNCTION __coop_mat_load(__private void *, uint, const space void *, uint, uint); \
    void __PC_MATRIX_FUNCTION __coop_mat_store(__private void *, uint, space void *, uint, uint);
__PC_MATRIX_TRANSFERS(__global)
__PC_MATRIX_TRANSFERS(__local)
#if defined(__opencl_c_generic_address_space) || __OPENCL_C_VERSION__ == 200
__PC_MATRIX_TRANSFERS(__generic)
#endif
uint __PC_MATRIX_FUNCTION __coop_mat_length(uint);
void __PC_MATRIX_FUNCTION __coop_mat_spread(__private void *, uint);
void __PC_MATRIX_FUNCTION __coop_mat_mul_add(__private void *, uint, __private void *, uint, __private void *, uint,
                                             __private void *, uint, uint);

#define __PC_TRANSFER(function, matrix, pointer, stride, layout)                              \
    ((layout) ? function(__PC_BOTH(matrix), pointer, (uint)(stride) * (uint)sizeof *(pointer), 1) \
              : function(__PC_BOTH(matrix), pointer, (uint)(stride) * (uint)sizeof *(pointer), 0))

#define coop_mat_length(matrix) __coop_mat_length(__PC_CODE(matrix))
#define coop_mat_fill(matrix, value) ((matrix).elements[0] = (value), __coop_mat_spread(__PC_BOTH(matrix)))
#define coop_mat_load(matrix, pointer, stride, layout) __PC_TRANSFER(__coop_mat_load, matrix, pointer, stride, layout)
#define coop_mat_store(matrix, pointer, stride, layout) __PC_TRANSFER(__coop_mat_store, matrix, pointer, stride, layout)
#define coop_mat_mul_add(result, a, b, c) __coop_mat_mul_add(__PC_BOTH(result), __PC_BOTH(a), __PC_BOTH(b), __PC_BOTH(c), 0)
#define coop_mat_mul_add_sat(result, a, b, c) \
    __coop_mat_mul_add(__PC_BOTH(result), __PC_BOTH(a), __PC_BOTH(b), __PC_BOTH(c), 1)

#endif
