kernel void fill(global int *out, int value, int n)
{
    if (get_global_id(0) < n)
        out[get_global_id(0)] = value;
}

kernel void twice(global int *out, global const int *in, int n)
{
    if (get_global_id(0) < n)
        out[get_global_id(0)] = 2 * in[get_global_id(0)];
}
