# Writes one part of the code for calls.txt: awk -v part=PART -f calls.awk calls.txt
#   names       enum cfio_nc_op, and the position of each parameter
#   signatures  the rows of cfio_nc_signatures
#   cases       the cases of cfio_nc_invoke
#   wrappers    a function for each member of NC_Dispatch, and the macro WRAPPERS that lists them

BEGIN {
    count = split("int:int:NC_INT group:int:NC_INT uint:unsigned:NC_UINT size:size_t:NC_UINT64 " \
        "long:int64_t:NC_INT64 ptrdiff:ptrdiff_t:NC_INT64 float:float:NC_FLOAT " \
        "char:char:NC_CHAR value:void:NC_NAT", rows, " ")
    for (i = 1; i <= count; i++) {
        split(rows[i], row, ":")
        c_type[row[1]] = row[2]
        nc_type[row[1]] = row[3]
    }
    c_type["long"] = "long long"
}

/^#/ || NF == 0 { next }
/^ / { lines[calls] = lines[calls] $0; next }
{ lines[++calls] = $0 }

# Sets call, class, op, parameters, and for each parameter name, type, rule, other and result.
function parse(line,    word, piece, i) {
    parameters = split(line, word, " ") - 2
    call = word[1]
    class = word[2]
    op = "CFIO_NC_" toupper(call)
    sub(/__/, "_", op)
    for (i = 0; i < parameters; i++) {
        result[i] = sub(/^>/, "", word[i + 3])
        split(word[i + 3], piece, /[]:=[]/)
        name[i] = piece[1]
        type[i] = piece[2]
        rule[i] = piece[3]
        other[i] = piece[4]
    }
}

function position(parameter) { return op "_" toupper(parameter) }

function print_names(    i) {
    ops = ops "    " op ",\n"
    for (i = 0; i < parameters; i++)
        print "enum { " position(name[i]) " = " i " };"
}

function print_signature(    i) {
    print "[" op "] = {CFIO_NC_CLASS_" toupper(class) ", " parameters ", {" (parameters ? "" : "{0}")
    for (i = 0; i < parameters; i++)
        printf "    {CFIO_NC_RULE_%s, %s, %s, %d, %d},\n", rule[i] ? toupper(rule[i]) : "NUMBER",
            nc_type[type[i]], other[i] ? position(other[i]) : 0, result[i], type[i] == "group"
    print "}},"
}

function print_case(    i, list) {
    for (i = 0; i < parameters; i++) {
        if (rule[i])
            list = list ", args[" i "].data"
        else if (type[i] == "float")
            list = list ", args[" i "].real"
        else
            list = list ", (" c_type[type[i]] ")args[" i "].number"
    }
    print "case " op ":\n    return table->" call "(ncid" list ");"
}

function print_wrapper(    i, list, values) {
    for (i = 0; i < parameters; i++) {
        list = list ", " (rule[i] && !result[i] ? "const " : "") c_type[type[i]]
        list = list (rule[i] ? " *" : " ") name[i]
        values = values (rule[i] ? "{.data = (void *)" : \
            type[i] == "float" ? "{.real = " : "{.number = (int64_t)") name[i] "}, "
    }
    print "static int wrap_" call "(int ncid" list ")\n{"
    print "    struct cfio_nc_arg args[] = {" (parameters ? values : "{.data = NULL}") "};\n"
    print "    return handle(ncid, " op ", args);\n}\n"
    members = members " \\\n    ." call " = wrap_" call ","
}

END {
    print "/* Generated from common/netcdf/calls.txt. */"
    for (n = 1; n <= calls; n++) {
        parse(lines[n])
        if (part == "names")
            print_names()
        else if (part == "signatures")
            print_signature()
        else if (part == "cases" && class != "own")
            print_case()
        else if (part == "wrappers" && class != "own")
            print_wrapper()
    }
    if (part == "names")
        print "\nenum cfio_nc_op {\n" ops "    CFIO_NC_OPS,\n};"
    else if (part == "wrappers")
        print "#define WRAPPERS" members
}
