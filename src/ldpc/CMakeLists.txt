foreach(table index.tsv ccsds.txt dvbs2.txt dvbs2x.txt dvbt2.txt ethernet.txt nr.txt wifi.txt wimax.txt)
  tercet_embed(tercet_ldpc ${PROJECT_SOURCE_DIR}/src/ldpc/code/tables/${table} tercet::ldpc::tables)
endforeach()
